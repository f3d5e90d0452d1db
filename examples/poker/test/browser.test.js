/* global document */
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { BROWSERS, launch, PHONE } from "../../../shuffle/web/test/browsers.js";
import { Line, Rig, sum, until } from "./rig.js";
import { play, Visitor } from "./visitor.js";

/** Each cheat, the guard's finding, its words on the screen, and what `cutcard verify` finds in the records. */
const CHEATS = [
  ["peek", "peek", /looked at your cards/, /this step: seat \d shows \w\w \w\w\. Its context shows/],
  ["river", "early-card", /turned a card early/, /this step: river: \w\w\. Its context shows/],
  ["muck", "peek", /looked at your cards/, /seat (\d) shows .* straight after line \d+ of the history, "seat \1 folds/],
  ["key", "wrong-key", /key that is not yours/, /the key \w{64}, whose holder c/],
  ["swap", "false-card", /swapped a face-up card/, /does not fit the committed locks/],
  ["withhold", "unopened", /has not passed them on/, /give 2 cards to seat \d, which this file opens as \?\? \?\?/],
  ["redeal", "ticket-reused", /dealt again after seeing your seed/, /also signed that first commit.* the same pledge/],
  ["payout", "wrong-payout", /but by the rules/, /signed the history up to line \d+, "seat \d wins/],
];

const every = async (visitors, selector) =>
  (await Promise.all(visitors.map((visitor) => visitor.has(selector)))).every(Boolean);

for (const name of BROWSERS)
  describe(name, () => {
    const [rig, line] = [new Rig(), new Line()];
    let browser, ada, bea;
    const visit = async (url, viewport) => Visitor.open(await browser.createBrowserContext(), url, viewport);

    before(async () => {
      browser = await launch(name);
      await rig.start({ POKER_FILL: 6 });
      await line.open(rig.url);
      [ada, bea] = [await visit(line.url), await visit(rig.url, PHONE)];
    });
    after(async () => {
      await browser?.close();
      line.close();
      await rig.remove();
    });

    async function meetAt(table) {
      await Promise.all([ada.goto(`${line.url}?table=${table}`), bea.goto(`${rig.url}?table=${table}`)]);
      await Promise.all([ada.sit("Ada"), bea.sit("Bea")]);
    }

    async function sitOut(...visitors) {
      for (const visitor of visitors) await visitor.click("#sit-out");
      for (const visitor of visitors) await until(async () => (await visitor.all("#sit-out"))[0] === "Sit in");
    }

    test("three players and bots play through side pots and a showdown, by keyboard and on a phone", async () => {
      const cy = await visit(rig.url);
      const players = [ada, bea, cy];
      await Promise.all([ada.sit("Ada", 200), bea.sit("Bea", 500), cy.sit("Cy", 900)]);
      const dealtIn = () => rig.stored("main").hand?.setup.seats.map(({ name }) => name) ?? [];
      const together = () => ["Ada", "Bea", "Cy"].every((name) => dealtIn().includes(name));
      await play(players, together, (visitor) => visitor.choose("fold"));
      const { setup, number: hand } = rig.stored("main").hand;
      await until(() => every(players, `.room[data-hand="${hand}"] .mine [data-card]`));
      await sitOut(...players);
      assert.equal(setup.seats.length, 6);

      assert.deepEqual([await ada.all("#knows [data-card]"), (await ada.all(".table [data-card]")).length], [[], 2]);
      assert.doesNotMatch(JSON.stringify(rig.stored("main")), /"salt"/);
      assert.ok(await bea.page.$eval("html", (page) => page.scrollWidth <= page.clientWidth));

      await play(
        players,
        () => every(players, `#hands [data-hand="${hand}"][data-status=verified]`),
        async (visitor) => {
          const [{ page }, canRaise] = [visitor, await visitor.has("#raise")];
          const use = visitor === bea ? (id) => page.click(id) : (_, key) => page.keyboard.press(key);
          await page.bringToFront();
          if (canRaise) await page.focus("#all-in").then(() => use("#all-in", "Enter"));
          await visitor.takeTurn(() => (canRaise ? use("#raise", "r") : use("#check, #call", "c")));
        },
      );

      const file = rig.stored(`main.${hand}.hand`);
      assert.match(file.history, /from the main pot\n[^]*from side pot 1\n/);
      const { stacks } = rig.stored(`main.${hand}`).ending;
      assert.equal(sum(stacks), sum(setup.seats.map(({ chips }) => chips)));
      for (const visitor of players) {
        await visitor.see(".room[data-stage=closed]");
        assert.deepEqual((await visitor.all(".table .plate", "data-stack")).map(Number), stacks);
        assert.deepEqual(
          (await visitor.all("#knows [data-card]", "data-card")).sort(),
          file.cards.map(({ card }) => card).sort(),
        );
        assert.match((await visitor.all("#headline"))[0], /wins [\d,]+ with /);
        assert.deepEqual([await visitor.all(".finding"), visitor.errors], [[], []]);
      }
      assert.equal((await rig.verify(await ada.evidence(hand))).status, 0);
      assert.equal((await rig.verify(JSON.stringify(file))).status, 0);

      assert.match(await cy.verify(`#hands [data-hand="${hand}"]`), /from the main pot/);
      const isPublished = (url) => fetch(url).then(({ ok }) => ok);
      await until(() => cy.page.evaluate(isPublished, `${rig.publisherUrl}hands/poker-main/${hand}`));
      await cy.context.close();
    });

    describe("the guard catches the house", () => {
      before(() => rig.restart().then(() => meetAt("cheats")));

      for (const [cheat, code, words, records] of CHEATS) {
        test(cheat, async () => {
          await until(async () => (await ada.isTurn()) || bea.isTurn());
          await ada.click(`#cheat-${cheat}`);
          const alarm = `#alarm [data-code=${code}]`;
          await play(
            [ada, bea],
            () => ada.has(alarm),
            (visitor) => (cheat === "muck" && visitor === ada ? ada.choose("fold") : visitor.stay()),
          );
          assert.match((await ada.all(alarm))[0], words);

          const hand = Number(/\d+/.exec((await ada.all("#alarm h2"))[0]));
          if (cheat === "muck") await bea.see(`#hands [data-hand="${hand}"] [data-code=exposed-hand]`);
          await until(() => rig.output.some((text) => text.includes(`cheats, hand ${hand}:`) && text.includes(code)));
          await until(async () => (await ada.hand()) > hand && (await bea.hand()) > hand);
          const verified = await rig.verify(await ada.evidence(hand));
          assert.match(verified.says, records);
          // Cards that never came could be lag, so they are no accusation.
          assert.equal(verified.status, cheat === "withhold" ? 0 : 1, verified.says);
          if (cheat === "peek") assert.match(await ada.verify("#alarm"), /notes show a problem.*looked at your cards/s);
          await ada.click("#dismiss");
        });
      }
    });

    describe("an honest house is not accused", () => {
      before(() => meetAt("mishaps"));

      /** Plays the hand to its close. `move` takes Ada's turn on each street, and is given the size of the board. */
      async function survive(move, { status = "verified" } = {}) {
        await until(async () => (await ada.isTurn()) || bea.isTurn());
        const { number } = rig.stored("mishaps").hand;
        const [closed, streets] = [`#hands [data-hand="${number}"][data-status=${status}]`, new Set()];
        const isOver = async () => rig.stored("mishaps").hand.number > number || rig.stored("mishaps").hand.closed;
        await play([ada, bea], isOver, async (visitor) => {
          const cards = await visitor.cards();
          if (visitor !== ada || streets.has(cards.length)) return visitor.stay();
          streets.add(cards.length);
          await move(cards.length - 2, cards);
        });
        await Promise.all([ada.see(closed), bea.see(`#hands [data-hand="${number}"][data-status=verified]`)]);

        const { history } = rig.stored(`mishaps.${number}.hand`);
        for (const visitor of [ada, bea]) {
          const evidence = JSON.parse(await visitor.evidence(number));
          assert.deepEqual(
            [evidence.history, await visitor.all("#alarm, .verdict.failed"), visitor.errors],
            [history, [], []],
          );
        }
        assert.equal(sum(rig.stored(`mishaps.${number}`).ending.stacks), 2000);
        return { number, history, streets: streets.size };
      }

      /** Ada has her turn back after the mishap, with the same cards. */
      const resumes = (mishap, onBoard) => async (board, cards) => {
        if (onBoard.includes(board)) await mishap();
        await until(() => ada.isTurn());
        assert.deepEqual(await ada.cards(), cards);
        await ada.stay();
      };
      const notice = (words) => until(async () => words.test((await ada.all("#notice"))[0]));
      const playedOnce = ({ history }) => assert.equal(history.match(/ (checks|calls \d+) #/g).length, 8);

      test("a reload on every street", async () => {
        assert.equal((await survive(resumes(() => ada.goto(), [0, 3, 4, 5]))).streets, 4);
      });

      test("a dropped connection, and then a lost reply", async () => {
        let lost = 0;
        const drop = async () => {
          line.drop();
          await notice(/Out of touch/);
          line.loses = (request) => (request.do === "act" && lost++ === 0 ? "reply" : undefined);
          await notice(/^$/);
        };
        playedOnce(await survive(resumes(drop, [3])));
        assert.ok(lost > 0);
      });

      test("a double click", async () => {
        const twice = () => [1, 2].forEach(() => document.querySelector("#check, #call").click());
        playedOnce(await survive(() => ada.takeTurn(() => ada.page.evaluate(twice))));
      });

      test("a second tab", async () => {
        let tab;
        const inBoth = async (board, cards) => {
          if (board !== 3) return ada.stay();
          tab = await Visitor.open(ada.context, ada.url);
          await until(() => tab.isTurn());
          assert.deepEqual(await tab.cards(), cards);
          await Promise.all([tab.stay(), ada.stay()]);
        };
        const { number, ...hand } = await survive(inBoth);
        playedOnce(hand);
        await tab.see(`#hands [data-hand="${number}"][data-status=verified]`);
        await tab.page.close();
      });

      test("a restart of the game server", async () => {
        playedOnce(await survive(resumes(() => rig.restart(), [4])));
      });

      test("a restart of the appliance", async () => {
        const stall = async (board) => {
          if (board !== 3) return ada.stay();
          await rig.appliance.kill();
          await play([ada, bea], async () => /appliance is not answering/.test((await ada.all("#notice"))[0]));
          await rig.appliance.start();
        };
        playedOnce(await survive(stall));
      });

      test("a slow seed", async () => {
        await until(async () => (await ada.isTurn()) || bea.isTurn());
        line.loses = (request) => (request.do === "seed" ? "request" : undefined);
        const slow = rig.stored("mishaps").hand.number + 1;
        const onlyAdaOwes = ({ number, seats }) => number === slow && seats.some(({ seed }) => seed);
        await play([ada, bea], () => onlyAdaOwes(rig.stored("mishaps").hand));
        await notice(/Out of touch/);

        // No hand follows while the clock is short.
        await sitOut(bea);
        await rig.restart({ POKER_SEED_MS: 0 });
        await ada.see("#lag [data-code=named-missing]");
        assert.match((await ada.all("#headline"))[0], /given up. Nobody lost a chip/);
        line.mend();
        await rig.restart();
        await bea.click("#sit-in");

        playedOnce(await survive(() => ada.stay(), { status: "warning" }));
        assert.deepEqual((await ada.all("#lag .row", "data-code")).sort(), ["given-up", "named-missing", "uncut"]);
      });

      test("a player who leaves", async () => {
        await survive((board) => (board === 3 ? ada.takeTurn(() => ada.click("#leave")) : ada.stay()));
        await until(() => rig.stored("mishaps").sitters.length === 1);
        await ada.sit("Ada", 123);
        await notice(/^You ended hand \d+ with [\d,]+ chips, and begin this one with 123\.$/);
      });
    });
  });
