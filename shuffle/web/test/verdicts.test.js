// The page accuses no honest house, and clears no cheat.
import assert from "node:assert/strict";
import { PHONE } from "./browsers.js";
import * as h from "./harness.js";
import { newLog, newWitness, sha256 } from "./signer.js";

const played = h.vector("hold'em with player seeds");
const field = (receipt, name) => new RegExp(`^${name} (.*)$`, "m").exec(receipt.record)[1];

async function pin(page, text) {
  await h.fill(page, "#pin-text", text);
  await h.click(page, "Pin it");
  await h.until(async () => assert.equal(await h.text(page, "#pin-status"), "Pinned."));
}

/** Serves the commits of hands 1 to 4, and opens the last. */
async function openTable({ page, site }, { forged, witness } = {}) {
  const log = newLog("poker.example/forged");
  for (const n of [2, 3, 4]) site.files[`hands/t/${n}`] = log.commit("t", n, sha256(n === forged ? "other" : `${n}`), sha256(`${n - 1}`));
  await h.trusting(page, site, witness ? log.trust.replace("quorum none", `witness w ${witness.vkey}\nquorum w`) : log.trust);
  await h.verdictAfter(page, () => h.jump(page, "#table=t&hand=4"));
  await h.click(page, "Check the earlier hands");
  await h.waitFor(page, ".chain + [role=status]:not(:empty)");
  return h.text(page, ".chain + [role=status]");
}

h.inEachBrowser({
  async "a key that changes while the page is open warns, and accuses nobody"({ page, site }) {
    await h.click(page, "Pin your own");
    await pin(page, h.hands.trust);
    for (const origin of ["poker.example/log2", "poker.example/log1"]) {
      const log = newLog(origin);
      site.files.trust = log.trust;
      assert.equal(await h.choose(page, log.commit("t", 2, sha256("a"), sha256("b"))), "undecided");
      assert.match(await h.headline(page), /the site’s new key/);
      assert.match(await h.text(page, "#key-warning"), /not the one you pinned/);
    }
    assert.equal(await h.choose(page, h.vector("a seat edited after signing").file), "invalid");
  },

  async "a pin reaches another tab"({ page, site }) {
    assert.equal(await h.choose(page, played.file), "valid");
    const other = await h.open(await page.browserContext().newPage(), site.url);
    await h.click(other, "Pin your own");
    await pin(other, newLog("poker.example/log2").trust);
    await h.waitForText(page, "You pinned");
    assert.equal(await h.verdict(page), "undecided");
  },

  async "a trust file is pinned from its own box, as the page shows it, or as a key alone"({ page }) {
    const shown = await h.text(page, "#key-current pre");
    await h.give(page, "#pin-form .drop", newLog("poker.example/dropped").trust);
    await h.waitForText(page, "log poker.example/dropped+");
    assert.equal(await h.count(page, "#verdict"), 0);
    const key = shown.split(/\s/)[1];
    for (const [text, pinned] of [[shown, shown], [` ${key}\n`, `log ${key}\nquorum none\n`]]) {
      await h.click(page, "Remove my pin");
      await pin(page, text);
      assert.equal(await h.text(page, "#key-current pre"), pinned);
    }
  },

  async "a Sigsum policy is refused with how it differs"({ page }) {
    await h.give(page, "#pin-form .drop", `log ${"ab".repeat(32)}\nquorum none\n`);
    await h.waitForText(page, "as in a Sigsum policy");
  },

  async "slips among bare seeds are pointed out"({ page }) {
    const { commit, deal, reveal } = played.file;
    const seat = "#seat-rows li:first-child";
    const right = { "#server-seed": field(reveal, "server-seed"), "#commitment": field(commit, "seed-hash"), "#prev-seed": field(reveal, "prev-seed"), [`${seat} input`]: "lucky 7" };
    const submit = async (slip) => {
      for (const [box, typed] of Object.entries({ ...right, ...slip })) await h.fill(page, box, typed);
      return h.verdictAfter(page, () => h.enter(page, "#server-seed"));
    };
    await h.click(page, "Bare seeds");
    for (const box of ["#prev-seed", `${seat} input`]) {
      assert.equal(await submit({ [box]: `0x${right["#commitment"]}` }), "unreadable");
      assert.match(await h.text(page, ".problem"), /this hand's commitment/);
      assert.equal(await h.count(page, ".card, .checks .valid"), 0);
    }
    await submit({ [`${seat} input`]: field(deal, "seat") });
    assert.match(await h.text(page, "#verdict.undecided"), /Seat 0 looks like a hash/);
    assert.match(await h.text(page, ".working summary"), /did not pass/);
    await submit({ [`${seat} input`]: field(deal, "seat"), [`${seat} select`]: "hash" });
    assert.equal(await h.count(page, "#verdict.unsigned"), 1);
  },

  async "earlier hands that are undecided confirm no chain"(context) {
    const status = await openTable(context, { witness: newWitness("w.example") });
    assert.match(status, /not confirmed, since 2 earlier hands could not be decided/);
    assert.doesNotMatch(status, /holds/);
  },

  async "a broken chain is an accusation, which a tap, a reload and Back all keep"(context) {
    const { page } = context;
    const status = await openTable(context, { forged: 2 });
    assert.match(status, /^The chain is broken between hands 2 and 3\..* holds for 1 earlier hand: 1 not yet closed or revealed/);
    assert.doesNotMatch(status + (await h.texts(page, "button")).join(), /0 voided|Try again/);
    assert.equal(await h.verdictAfter(page, () => h.click(page, "Hand 2")), "invalid");
    assert.equal(await h.headline(page), "The table’s chain is broken");
    assert.equal(await h.verdictAfter(page, () => page.evaluate(() => history.back())), "open");
    assert.equal(await h.text(page, ".alarm"), status);
    assert.match(await h.text(page, ".chain .invalid"), /^Hand 2The table’s chain is broken/);
    await h.verdictAfter(page, () => h.click(page, "Hand 2"));
    await h.reload(page);
    assert.equal(await h.verdict(page), "invalid");
  },

  async "on a phone a right seed is confirmed in view, and a near miss is named"({ page }) {
    await page.setViewport(PHONE);
    await h.choose(page, played.file);
    assert.equal(await h.giveSeed(page, "lucky 7 "), "unreadable");
    assert.match(await h.text(page, ".problem"), /nearly the seed of seat 0/);
    assert.equal(await h.giveSeed(page, "lucky 7"), "valid");
    const [top, bottom] = await page.$eval("#seed-found", (line) => ["top", "bottom"].map((edge) => line.getBoundingClientRect()[edge]));
    assert(top >= 0 && bottom <= PHONE.height, `it is from ${top} to ${bottom}`);
  },

  async "no parser speaks to the player"({ page }) {
    const text = JSON.stringify(played.file);
    for (const file of [text.slice(0, 900), "<html>", "[]", '{"commit":7}', text + text, " "]) {
      assert.equal(await h.choose(page, file), "unreadable");
      assert.doesNotMatch(await h.text(page, "#verdict"), /jsontext|json:|EOF|unmarshal|Go /);
    }
  },

  async "the site's own link works with a query"({ page, site }) {
    site.files["hands/t-1/7"] = JSON.stringify(played.file);
    assert.equal(await h.paste(page, `${site.url}index.html?utm_source=chat#table=t-1&hand=7`), "valid");
  },

  async "every shared case of damage gets its verdict"({ page, site }) {
    await h.trusting(page, site, h.damage.trust);
    for (const c of h.damage.damage) {
      const file = structuredClone(h.damage.hands[c.hand]);
      const holder = c.path.slice(0, -1).reduce((part, name) => part[name], file);
      holder[c.path.at(-1)] = holder[c.path.at(-1)].replaceAll(c.old, c.new);
      assert.equal(await h.choose(page, file), c.expect, c.name);
    }
    for (const c of h.damage.seeds) {
      await h.choose(page, h.damage.hands[c.hand]);
      if (c.commit) await h.fill(page, "#player-commit", c.commit);
      // A box of one line would drop a line feed.
      if (!/[\r\n]/.test(c.seed)) assert.equal(await h.giveSeed(page, c.seed ?? ""), c.expect, c.name);
    }
  },

  async "the player's notes lead, and leave the verdict alone"({ page }) {
    const [dealt] = played.cards.split(" ");
    assert.equal(await h.choose(page, { ...played.file, player: { seat: 0, seed: "lucky 7", shown: { 0: dealt } } }), "valid");
    assert.equal(await h.headline(page), "This hand checks out");
    assert.deepEqual(await h.cardsIn(page, ".yours"), [played.seats[0]]);
    assert.equal(await h.choose(page, { ...played.file, player: { shown: { 1: dealt } } }), "valid");
    assert.equal(await h.headline(page), "The player’s notes show a problem");
    assert.match(await h.text(page, "#verdict.invalid .points"), new RegExp(`player’s word: The player was shown ${dealt} .*The seeds put`));
  },
});
