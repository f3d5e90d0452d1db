import assert from "node:assert/strict";
import { PHONE } from "./browsers.js";
import * as h from "./harness.js";

const { file, cards } = h.vector("hold'em to a showdown");
const at = (...positions) => positions.map((position) => cards[position]).join(" ");
const linkTo = (evidence) => `#evidence=${Buffer.from(JSON.stringify(evidence)).toString("base64url")}`;
const [, pledge, key] = /^seat (\S+) (\S+)$/m.exec(file.commit.record);
const MOMENTS = [
  "The deck is cut and dealt", "seat 0 calls", "Flop", "seat 0 bets 40", "seat 1 folds", "Turn", "River",
  "Seat 0 shows", "Seat 2 shows", "seat 2 wins 200", "Closed as played",
];
const player = { seat: 0, ticket: { pledge, key }, findings: [] };

h.inEachBrowser({
  async "every shared face-down hand gets its verdict and its cards"({ page, site }) {
    await page.setViewport(PHONE);
    await h.trusting(page, site, h.faceDown.trust);
    for (const c of h.faceDown.cases) {
      assert.equal(await h.choose(page, c.file), c.expect, c.name);
      const faces = (await h.cardsIn(page, ".table")).join(" ").split(" ").filter((name) => name && name !== "??");
      if (c.expect !== "undecided") assert.deepEqual(faces.sort(), Object.values(c.cards ?? {}).sort(), c.name);
      if (c.name === "the records alone") assert.match(await h.text(page, "#verdict"), /^The records .* none was checked/);
      assert.equal(await h.count(page, "#proved"), Number(["valid", "open"].includes(c.expect)), c.name);
      assert.equal(await h.overflow(page), 0, c.name);
    }
  },

  async "a link brings the evidence, shows it to no server, and replays the hand"({ page, site }) {
    await h.trusting(page, site, h.faceDown.trust);
    site.asked.length = 0;
    const tab = await h.open(await page.browserContext().newPage(), site.url + linkTo({ ...file, player }));
    assert.equal(await h.verdict(tab), "valid");
    assert.equal(await h.address(tab), site.url);
    assert.deepEqual(site.asked.filter((path) => !/^\/some\/prefix\/(trust|assets\/[\w.-]+)?$/.test(path)), []);

    assert.deepEqual(await h.cardsIn(tab, ".seat"), [at(0, 1), "?? ??", at(4, 5)]);
    assert.deepEqual(await h.cardsIn(tab, ".yours, .board"), [at(6, 7, 8, 9, 10), at(0, 1)]);
    assert.deepEqual(await h.texts(tab, ".moments bdi"), MOMENTS);
    assert.match(await h.text(tab, "#proved"), /locked at its place/);
    assert.match(await h.text(tab, "#unproved"), /does not open 2 of the 11 cards.*not checked against the game's rules/);

    await h.click(tab, "Start");
    assert.deepEqual(await h.cardsIn(tab, ".board, .seat"), ["", at(0, 1), "?? ??", "?? ??"]);
    await h.click(tab, "Next");
    await h.click(tab, "Next");
    assert.deepEqual(await h.cardsIn(tab, ".board"), [at(6, 7, 8)]);
    await h.reload(tab);
    assert.equal(await h.verdict(tab), "valid");
    assert.equal(await h.verdictAfter(tab, () => h.jump(tab, linkTo(file).slice(0, 2000))), "unreadable");
  },

  async "a guard's failure leads, and its warning accuses nobody"({ page, site }) {
    await h.trusting(page, site, h.faceDown.trust);
    const finding = (severity) => ({ code: "early-card", severity, step: 1, message: "The <u>flop</u> came early." });
    const open = (severity) => h.verdictAfter(page, () => h.jump(page, linkTo({ ...file, player: { ...player, findings: [finding(severity)] } })));
    assert.equal(await open("failure"), "valid");
    assert.match(await h.text(page, "#verdict.invalid"), /^The player’s notes show a problem.*<u>flop<\/u> came early.*straight after line 1/);
    assert.equal(await open("warning"), "valid");
    assert.equal(await h.headline(page), "This hand checks out");
    assert.match(await h.text(page, "#warnings"), /accuse nobody.*came early/);
  },
});
