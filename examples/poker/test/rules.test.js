import assert from "node:assert/strict";
import { test } from "node:test";
import { spell } from "../dist/game/actions.js";
import { bestFive, handName } from "../dist/game/ranking.js";
import { replay } from "../dist/game/replay.js";
import { parseSetup, setupLines, toText } from "../dist/game/setup.js";
import { headline } from "../dist/screen/words.js";
import { seeded } from "./random.js";

const NONCE = ` #${"0".repeat(32)}`;
const DECK = [..."23456789TJQKA"].flatMap((rank) => [..."cdhs"].map((suit) => rank + suit));

const setupOf = (stacks, button = 0) => ({
  smallBlind: 5,
  bigBlind: 10,
  button,
  seats: stacks.map((chips, chair) => ({ name: `P${chair}`, chair, chips })),
});

/** Deals a hand from `deck`, asking `next` for each player's line, and stops when it has none. */
function deal(setup, deck, next) {
  const [history, cards] = [[], {}];
  for (;;) {
    const position = replay(setup, history, cards);
    const { due, foul } = position;
    const line = !foul && (due.kind === "action" ? next(due) : due.line);
    if (line) history.push(line);
    else if (due.kind === "draw") for (const at of due.positions) cards[at] = deck[at];
    else return { ...position, history, cards, stacks: position.seats.map(({ stack }) => stack) };
  }
}

/** `actions` is such as "0 raises to 30, 1 folds". Seat 0 has the button. */
function play(stacks, actions, deck = DECK.join(" ")) {
  const lines = actions.split(", ").map((text) => text && `seat ${text}${text.endsWith("times out") ? "" : NONCE}`);
  return deal(setupOf(stacks), deck.split(" "), () => lines.shift());
}

const raise = ({ due }) => due.choices[2];
const wins = ({ history }) => history.filter((line) => line.includes(" wins "));

test("the blinds are left of the button, and the big blind has the option", () => {
  const hand = play([100, 100, 100], "0 calls 10, 1 calls 5");
  assert.deepEqual(hand.history.slice(5, 7), ["seat 1 posts 5", "seat 2 posts 10"]);
  const choices = [{ verb: "folds" }, { verb: "checks" }, { verb: "raises to", min: 20, max: 100 }];
  assert.deepEqual(hand.due, { kind: "action", seat: 2, choices });
});

test("heads-up, the button posts the small blind and acts first only before the flop", () => {
  assert.equal(play([100, 100], "").history[4], "seat 0 posts 5");
  const hand = play([100, 100], "0 calls 5, 1 checks");
  assert.deepEqual([hand.due.seat, hand.board, raise(hand)], [1, DECK.slice(4, 7), { verb: "bets", min: 10, max: 90 }]);
});

test("hands that are shown before the flop are named only once one has won", () => {
  const { setup, history, cards } = play([100, 100], "0 raises to 100, 1 calls 90", "As Ah Ks Kh 2c 7d 9h Jc 3s");
  const says = (lines, turned) => {
    const position = replay(setup, lines, Object.fromEntries(Object.entries(cards).slice(0, turned)));
    const hand = { position, stage: "dealt", report: {}, terms: { seat: 0 } };
    return headline({ hand, room: { sitters: setup.seats }, choices: [] });
  };
  for (const turned of [0, 4, 7, 8, 9]) assert.deepEqual(says(history.slice(0, -1), turned), []);
  assert.deepEqual(says(history, 9), ["P0 wins 200 with a pair of aces"]);
});

test("a raise is at least the last full raise", () => {
  assert.equal(raise(play([500, 500, 500], "0 raises to 35")).min, 60);
  assert.equal(play([500, 500, 500], "0 raises to 35, 1 raises to 59").foul.code, "illegal-line");
});

test("a short all-in does not reopen the betting, but two that make a full raise do", () => {
  const short = "3 raises to 50, 0 raises to 70";
  assert.equal(raise(play([70, 500, 500, 500], short)).min, 110);
  assert.deepEqual(play([70, 500, 500, 500], `${short}, 1 folds, 2 calls 60`).due.choices, [
    { verb: "folds" },
    { verb: "calls", min: 20, max: 20 },
  ]);
  assert.equal(raise(play([70, 90, 500, 500], `${short}, 1 raises to 90, 2 calls 80`)).min, 130);
});

test("a short big blind is still called in full, and needs no answer from a small blind that covers it", () => {
  assert.equal(play([100, 100, 4], "").due.choices[1].min, 10);
  const hand = play([100, 4], "", "2c 7d As Ah Kd 9s 5h 4c Jd");
  assert.deepEqual([hand.history[6], hand.stacks], ["seat 0 takes back 1", [96, 8]]);
});

test("an uncalled bet goes back, and a pot won by folds shows no card", () => {
  const hand = play([100, 100, 100], "0 raises to 40, 1 folds, 2 folds");
  assert.deepEqual(hand.history.slice(-2), ["seat 0 takes back 30", "seat 0 wins 25"]);
  assert.deepEqual([hand.stacks, hand.cards, hand.due.kind], [[115, 95, 90], {}, "close"]);
});

test("each side pot goes to the best hand that paid for it, and all-in hands are shown before the board", () => {
  const deck = "As Ah Ks Kh 2c 7d Qs Qh 3d 8c 9h Jd 4s";
  const hand = play([50, 120, 400, 300], "3 raises to 300, 0 calls 50, 1 calls 115, 2 calls 290", deck);
  assert.deepEqual(wins(hand), [
    "seat 0 wins 200 from the main pot",
    "seat 1 wins 210 from side pot 1",
    "seat 3 wins 360 from side pot 2",
  ]);
  assert.deepEqual(hand.stacks, [200, 210, 100, 360]);
  assert.deepEqual(
    hand.draws.map(({ positions }) => positions),
    [[2, 3, 4, 5, 6, 7, 0, 1], [8, 9, 10], [11], [12]],
  );
});

const CHECK_DOWN = Array(3).fill("2 checks, 0 checks").join(", ");

test("a split pot's odd chip goes to the first winner left of the button", () => {
  const hand = play(
    [100, 100, 100],
    `0 calls 10, 1 folds, 2 checks, ${CHECK_DOWN}, 0 shows`,
    "2c 3c 4c 5c 2d 3d As Ks Qs Js Ts",
  );
  assert.deepEqual(wins(hand), ["seat 2 wins 13", "seat 0 wins 12"]);
});

test("the river's bettor shows first, and a mucked hand stays face down and loses", () => {
  const checks = "1 checks, 0 checks, 1 checks, 0 checks, 1 checks";
  const hand = play(
    [100, 100],
    `0 calls 5, 1 checks, ${checks}, 0 bets 10, 1 calls 10, 1 mucks`,
    "2c 7d As Ah Kd 9s 5h 4c Jd",
  );
  assert.deepEqual([hand.stacks, Object.keys(hand.cards).join()], [[120, 80], "0,1,4,5,6,7,8"]);
});

test("a timeout folds to a bet, and otherwise checks or shows", () => {
  assert.deepEqual(play([100, 100], "0 times out").stacks, [95, 105]);
  const away = `0 calls 5, 1 times out, ${Array(3).fill("1 times out, 0 times out").join(", ")}, 0 times out`;
  assert.deepEqual(play([100, 100], away, "As Ah 2c 7d Kd 9s 5h 4c Jd").stacks, [110, 90]);
});

test("a line out of turn, without a nonce, or for the wrong chips is a foul", () => {
  const { setup, history } = play([100, 100, 100], "");
  const own = [
    "1 folds",
    "0 checks",
    "0 calls 9",
    "0 calls 010",
    "0 folds 1",
    "0 raises to 101",
    "0 bets 20",
    "0 shows",
  ];
  for (const line of [
    ...own.map((text) => `seat ${text}${NONCE}`),
    "seat 0 folds",
    "seat 1 times out",
    "seat 0 wins 15",
    "",
  ]) {
    assert.equal(replay(setup, [...history, line], {}).foul?.code, "illegal-line", line);
  }
});

test("paying the wrong seat is a foul that names the right one", () => {
  const { setup, history } = play([100, 100], "0 folds");
  assert.deepEqual(replay(setup, history.with(-1, "seat 0 wins 10"), {}).foul, {
    code: "wrong-payout",
    message: "The house wrote “seat 0 wins 10”, but by the rules “seat 1 wins 10”.",
  });
});

test("a setup has one spelling", () => {
  const text = toText(setupLines(setupOf([100, 200])));
  assert.deepEqual(parseSetup(text), setupOf([100, 200]));
  for (const [from, to] of [
    ["has 100", "has 0"],
    ["chair 1", "chair 0"],
    ["P1", "P#"],
    ["0 has the", "2 has the"],
    ["s 5", "s 05"],
  ]) {
    assert.throws(() => parseSetup(text.replace(from, to)), RangeError, to);
  }
});

test("the five cards that play are named", () => {
  for (const [five, name] of [
    ["As 2s 3s 4s 5s", "a straight flush"],
    ["6s 6d 6c 6h As", "four sixes"],
    ["Ts Td Tc Ah As", "a full house"],
    ["As Js 9s 4s 2s", "a flush"],
    ["As 2d 3c 4h 5s", "a straight"],
    ["4s 4d 4c Ah Ks", "three fours"],
    ["9s 9d Kc Kh As", "kings and nines"],
    ["2s 2d Ac Kh Qs", "a pair of twos"],
    ["9s Jd Ac Kh Qs", "ace high"],
  ]) {
    const cards = `7d ${five} 8c`.split(" ");
    assert.deepEqual([handName(cards), bestFive(cards).join(" ")], [name, five]);
  }
});

test("random play always ends, keeps every chip, and pays nobody more than they staked against each rival", () => {
  const random = seeded(1);
  for (let i = 0; i < 2000; i++) {
    const stacks = Array.from({ length: 2 + random(5) }, () => 1 + random(random(2) ? 25 : 300));
    const deck = DECK.map((card) => [random(1e9), card])
      .sort(([a], [b]) => a - b)
      .map(([, card]) => card);
    const hand = deal(setupOf(stacks, random(stacks.length)), deck, ({ seat, choices }) => {
      const { verb, min, max } = choices[random(choices.length)];
      const action = min ? { verb, chips: random(2) ? min : min + random(max - min + 1) } : { verb };
      return `seat ${seat} ${spell(action)}${NONCE}`;
    });
    const sum = (numbers) => numbers.reduce((a, b) => a + b);
    const story = hand.history.join("\n");
    assert.deepEqual([hand.due.kind, hand.foul, sum(hand.stacks)], ["close", undefined, sum(stacks)], story);
    for (const { stack, won, paid, folded } of hand.seats) {
      assert.ok(stack >= 0 && won <= (folded ? 0 : sum(hand.seats.map((rival) => Math.min(rival.paid, paid)))), story);
    }
  }
});
