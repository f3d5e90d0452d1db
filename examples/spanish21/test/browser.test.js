import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { after, before, describe, test } from "node:test";
import { hashText, verifyHand } from "cutcard";
import { Appliance, program } from "../../../shuffle/js/test/appliance.js";
import { BROWSERS, launch, PHONE } from "../../../shuffle/web/test/browsers.js";
import { CUT_CARD, HOUSE_RULES } from "../dist/rules.js";
import { Server, Visitor } from "./rig.js";

const appliance = await new Appliance().start();
const server = await new Server(appliance).start();
after(() => Promise.all([server.stop(), appliance.remove()]));

const verify = (input) => spawnSync(program("cutcard"), ["verify", "--trust", appliance.trustFile, "-"], { input, encoding: "utf8" });
const choices = ({ view }) => view.shoe.rounds.flatMap(({ bet, moves }) => [bet, ...moves]);
const restart = (it) => it.stop().then(() => it.start());

for (const name of BROWSERS) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch(name)));
    after(() => browser?.close());
    const visit = (t, viewport) => Visitor.open(t, browser, server, viewport);

    test("an honest shoe is verified, across a reload and an appliance that is down at the cut card", async (t) => {
      const { tab } = await visit(t);
      await tab.page.type("#phrase", "<b>lucky</b> \u00e9");
      await tab.click("shuffle", "bet-20");
      await tab.load();
      assert.deepEqual(await tab.read("verdict", "problem"), ["Sound so far", ""]);
      await appliance.kill();
      await tab.click("autoplay");
      assert.match((await tab.read("problem"))[0], /did not answer/);
      await appliance.start();
      await tab.click("retry");
      assert.deepEqual(await tab.read("verdict", "findings", "problem"), ["Verified", "", ""]);

      const text = await tab.evidence();
      const { player } = JSON.parse(text);
      const { cards, commit } = await verifyHand(text, appliance.trust, player);
      const shown = Object.values(player.shown);
      assert.deepEqual([verify(text).status, cards.length, commit.context], [0, 288, await hashText(HOUSE_RULES)]);
      assert.ok(shown.length >= CUT_CARD && player.seed.endsWith(" <b>lucky</b> \u00e9") && /^[ -~]+$/.test(text));
      assert.deepEqual(shown, cards.slice(0, shown.length));

      const balance = await tab.read("balance");
      await tab.click("next-shoe", "shuffle");
      assert.deepEqual(await tab.read("balance", "verdict"), [...balance, "Sound so far"]);
      assert.match((await tab.read("earlier"))[0], /^Shoe 1: Verified/);
    });

    test("a swapped card is caught on a phone, and stays caught at the next table and after a reload", async (t) => {
      const { tab } = await visit(t, PHONE);
      await tab.click("cheat", "shuffle", "autoplay");
      const [verdict, findings] = await tab.read("verdict", "findings");
      assert.equal(verdict, "Cheating caught");
      assert.match(findings, /^Card \d+ was shown as [JQK][cdhs], but the deck held [2-9][cdhs]\.$/);
      assert.ok((await tab.page.evaluate("document.documentElement.scrollWidth")) <= PHONE.width);

      await restart(server);
      await tab.load();
      await tab.click("new-table");
      await tab.load();
      assert.ok((await tab.read("earlier"))[0].startsWith(`An earlier table, shoe 1: Cheating caught. ${findings}`));
      assert.equal(verify(await tab.evidence("earlier")).status, 1);
    });

    test("a house that breaks the game's rules is caught for good", async (t) => {
      const visitor = await visit(t);
      const { tab } = visitor;
      for (const [tamper, finding] of [
        [(view) => (view.balance -= 500), /says that you have \d+ chips, but by the rules/],
        [({ shoe }) => (shoe.rounds[0].bet = 50), /did not make/],
        [({ shoe }) => shoe.rounds.unshift({ bet: 10, moves: [], cards: [12, 0, 11, 1] }), /did not make/],
        [({ shoe }) => shoe.rounds[0].cards.push(0), /burned a card/],
        [({ shoe }) => shoe.number++, /changed the shoe/],
      ]) {
        await tab.click("shuffle", "bet-10");
        visitor.tamper = ({ view }) => tamper(view);
        await tab.load();
        visitor.tamper = undefined;
        await tab.load();
        const [verdict, findings] = await tab.read("verdict", "findings");
        assert.deepEqual([verdict, await tab.buttons()], ["Cheating caught", ["new-table"]]);
        assert.match(findings, finding);
        assert.equal(verify(await tab.evidence()).status, 1);
        await tab.click("new-table");
      }
      assert.equal((await tab.read("earlier"))[0].match(/Cheating caught/g).length, 5);
    });

    test("a restart in mid-round or at the seed screen is explained, and the next table gets its own seed", async (t) => {
      const visitor = await visit(t);
      const { tab } = visitor;
      await tab.click("shuffle");
      await tab.startRound();
      for (const button of ["stand", "shuffle"]) {
        await restart(server);
        await tab.click(button);
        for (const time of ["at once", "after a reload"]) {
          const [notice, verdict, findings] = await tab.read("notice", "verdict", "findings");
          assert.match(`${notice} ${findings}`, /no longer has your table.*gave this hand up \w+ the deal \(restart\)/, time);
          assert.deepEqual([verdict, await tab.buttons()], ["Not fully checked", ["new-table"]]);
          await tab.load();
        }
        await tab.click("new-table");
      }
      await tab.click("shuffle");
      assert.deepEqual(await tab.read("verdict", "balance", "notice"), ["Sound so far", "1000", ""]);
      assert.equal(new Set(visitor.requests.flatMap(({ seed }) => seed ?? [])).size, 3);
    });

    test("a double click, a lost reply and a second tab play nothing twice, and blame nobody", async (t) => {
      const visitor = await visit(t);
      const { tab } = visitor;
      await tab.click("shuffle");
      const { x, y } = await (await tab.page.$("#bet-10")).boundingBox();
      await tab.page.mouse.click(x + 20, y + 20, { count: 2 });
      await tab.idle();
      assert.deepEqual(choices(visitor), [10]);
      // The second click of a slow double one comes after the reply.
      await tab.startRound();
      const played = choices(visitor);
      await tab.page.$eval("#stand", (button) => button.dispatchEvent(new globalThis.MouseEvent("click", { detail: 2 })));
      await tab.idle();
      assert.deepEqual(choices(visitor), played);

      visitor.tamper = () => "lose";
      await tab.click("hit");
      assert.match((await tab.read("problem"))[0], /did not answer/);
      visitor.tamper = undefined;
      await tab.click("hit");
      assert.deepEqual(choices(visitor), [...played, "hit"]);

      await tab.startRound();
      const other = await visitor.openTab();
      const before = choices(visitor);
      await other.click("stand");
      await tab.click("hit");
      assert.deepEqual(choices(visitor), [...before, "stand"]);
      assert.deepEqual(await tab.read("verdict", "problem"), ["Sound so far", "The table had moved on, so that was not played."]);
      assert.deepEqual(await tab.read("balance", "player"), await other.read("balance", "player"));
    });

    test("a player who runs out of chips is told of the refill", async (t) => {
      const visitor = await visit(t);
      const { tab } = visitor;
      await tab.click("shuffle");
      // Each round is a bust, since a real shoe need not break the player. Cards are checked only at the reveal.
      const [dealt, bust] = [{ bet: 50, moves: [], cards: [11, 24, 7, null] }, { bet: 50, moves: ["double"], cards: [11, 24, 7, 37, 10] }];
      let turn = 0;
      visitor.tamper = ({ view }) => {
        const rounds = [...Array(turn >> 1).fill(bust), turn % 2 ? bust : dealt];
        turn++;
        Object.assign(view, { turn: 100 + turn, balance: 1000 - 50 * turn || 1000, shoe: { ...view.shoe, rounds } });
      };
      for (let round = 0; round < 10; round++) await tab.click("bet-50", "double");
      assert.deepEqual(await tab.read("notice", "balance"), ["You ran out of chips, so the house gave you 1000 more.", "1000"]);
    });
  });
}
