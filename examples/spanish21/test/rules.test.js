import assert from "node:assert/strict";
import { test } from "node:test";
import { cardId, cardName, hashText, seededShuffle } from "cutcard";
import { Refusal } from "cutcard-plumbing/refusal.js";
import { cardsOut, CUT_CARD, HOLE, IllegalPlay, play } from "../dist/rules.js";
import { Table } from "../dist/table.js";

const words = (text) => text.split(" ").filter(Boolean);
const round = (cards, moves) => ({ bet: 10, moves: words(moves), cards: words(cards).map(cardId) });

test("what a bet of 10 wins", () => {
  // The cards go to the player, the dealer, the player, the dealer, and then as drawn.
  for (const [name, cards, moves, nets] of [
    ["blackjack, even against blackjack", "As Ad Ks Kd", "", [15]],
    ["the dealer peeks", "9s Ad Ks Kd", "", [-10]],
    ["a push", "9s 9d Ks Kd", "stand", [0]],
    ["the dealer hits soft 17", "8s Ad Ks 6d 2c", "stand", [-10]],
    ["the dealer stands on hard 17", "8s Kd Ks 7d", "stand", [10]],
    ["the dealer busts", "2s Kd Ks 6d Qc", "stand", [10]],
    ["a bust", "6s Kd Ks 6d Qc", "hit", [-10]],
    ["21 wins at once", "5s Kd Ks 6d 6c", "hit", [10]],
    ["five cards", "2s Kd 3s 7d 4c 5c 7c", "hit hit hit", [15]],
    ["six cards", "2s Kd 3s 7d 4c 5c 2c 5d", "hit hit hit hit", [20]],
    ["seven cards", "2s Kd 3s 7d 4c 5c 2c 2d 3d", "hit hit hit hit hit", [30]],
    ["6-7-8 mixed", "8s Kd 6s 7d 7c", "hit", [15]],
    ["7-7-7 in hearts", "7h Kd 7h 7d 7h", "hit", [20]],
    ["6-7-8 in spades", "8s Kd 6s 7d 7s", "hit", [30]],
    ["no bonus when doubled", "8s Kd 6s 7d 7s", "double", [20]],
    ["a double on three cards", "2s Kd 3s 7d 6c 2c", "hit double", [-20]],
    ["split aces make no blackjack", "As Kd Ah 7d Kc 2c 5c", "split double", [10, 20]],
    ["a split again", "Ks 9d Qs 9c Jc 9h 8h 7h", "split split stand stand stand", [10, 0, -10]],
  ]) {
    const { hands, used } = play(round(cards, moves));
    assert.deepEqual([hands.map(({ net }) => net), used], [nets, words(cards).length], name);
  }
});

test("moves that are not allowed", () => {
  for (const [cards, moves] of [["8s Kd 9s 7d", "split"], ["8s Kd 9s 7d", "stand hit"], ["8s Kd 9s 7d", "fold"], ["8s ".repeat(20), "split ".repeat(4)]]) {
    assert.throws(() => play(round(cards, moves)), IllegalPlay, moves);
  }
});

test("over whole shoes the chips add up, the hole card stays hidden, and the reveal waits for the cut card", async () => {
  const table = new Table({
    commit: async () => ({ receipt: "commit" }),
    deal: async (_, shoe) => ({ receipt: "deal", cards: (await seededShuffle(await hashText(`${shoe}`), "spanish", 6)).map(cardName) }),
    reveal: async () => ({ receipt: "reveal" }),
  });
  const act = async (action) => table.view({ ...action, turn: (await table.view()).turn });
  let want = 1000;
  const made = new Set();
  for (let shoes = 0; shoes < 3; shoes++) {
    if (shoes > 0) await act({ do: "next-shoe" });
    await assert.rejects(act({ do: "bet", bet: 10 }), Refusal);
    let view = await act({ do: "seed", seed: "x" });
    await assert.rejects(act({ do: "bet", bet: -10 }), Refusal);
    while (!view.shoe.reveal) {
      assert.ok(cardsOut(view.shoe.rounds) < CUT_CARD);
      view = await act({ do: "bet", bet: 10 });
      for (let last, legal; ({ legal } = play((last = view.shoe.rounds.at(-1)))).legal.length > 0; ) {
        assert.deepEqual([last.cards[HOLE], view.shoe.reveal], [null, undefined]);
        await assert.rejects(act({ do: "bet", bet: 10 }), Refusal);
        const move = legal[3] ?? legal[cardsOut(view.shoe.rounds) % 3];
        made.add(move);
        view = await act({ do: move });
      }
      for (const { net } of play(view.shoe.rounds.at(-1)).hands) want += net;
      assert.equal(view.balance, want);
    }
    assert.ok(cardsOut(view.shoe.rounds) >= CUT_CARD);
    await assert.rejects(act({ do: "bet", bet: 10 }), Refusal);
  }
  assert.equal(made.size, 4);
});
