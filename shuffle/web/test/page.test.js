import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PHONE } from "./browsers.js";
import * as h from "./harness.js";
import { newLog, newWitness, sha256 } from "./signer.js";

const played = h.vector("hold'em with player seeds");
const field = (receipt, name) => new RegExp(`^${name} (.*)$`, "m").exec(receipt.record)[1];

h.inEachBrowser({
  async "every shared hand gets its verdict and its cards"({ page }) {
    for (const c of h.hands.cases) {
      assert.equal(await h.choose(page, c.file), c.expect, c.name);
      assert.deepEqual(await h.cardsIn(page, ".seat:has(.card)"), c.seats ?? [], c.name);
      assert.deepEqual(await h.cardsIn(page, ".board"), c.board ? [c.board] : [], c.name);
      if (c.cards) assert.equal(await h.wholeDeck(page), c.cards, c.name);
      else assert.equal(await h.count(page, ".card"), 0, c.name);
      assert.equal(/voided/.test(await h.headline(page)), c.outcome === "voided", c.name);
      assert.equal(/never dealt/.test(await h.headline(page)), c.outcome === "unused", c.name);
    }
  },

  async "every shared shuffle comes out of the form of bare seeds"({ page }) {
    await h.click(page, "Bare seeds");
    await h.fill(page, "#layout", "shoe");
    for (const s of h.shuffles) {
      await h.fill(page, "#server-seed", ` ${s.server_seed.toUpperCase()} `);
      await h.fill(page, "#commitment", s.seed_hash);
      await h.fill(page, "#prev-seed", s.prev_seed);
      await h.fill(page, "#deck", s.deck);
      await h.fill(page, "#decks", String(s.decks));
      await h.fill(page, "#seat-count", String(s.seats.length));
      for (const [seat, seed] of s.seats.entries()) await h.fill(page, `#seat-rows li:nth-child(${seat + 1}) input`, seed ?? "");
      assert.equal(await h.verdictAfter(page, () => h.enter(page, "#server-seed")), "unsigned", s.name);
      assert.equal(await h.wholeDeck(page), s.cards, s.name);
      await h.unfold(page, "Each step", ".steps");
      assert.deepEqual(await h.cardsIn(page, ".steps"), [s.cards.slice(0, -3)], s.name);
      assert.equal(await h.count(page, ".steps small"), s.rejections, s.name);
    }
    await h.fill(page, "#server-seed", await h.value(page, "#commitment"));
    assert.equal(await h.verdictAfter(page, () => h.enter(page, "#server-seed")), "unreadable");
    assert.equal(await h.headline(page), "That is a hash, not a seed");
  },

  async "the verdicts differ in words, shape and colour, and fit a phone"({ page }) {
    await page.setViewport(PHONE);
    const files = ["omaha", "dealt, not revealed", "a layout from the future", "a chosen genesis"].map((name) => h.vector(name).file);
    const looks = [];
    for (const file of [...files, "x".repeat(500)]) {
      await h.choose(page, file);
      looks.push(await page.$eval(".ruling", (r) => [r.children[1].textContent, r.querySelector("path").getAttribute("d"), getComputedStyle(r).backgroundColor]));
      await page.$$eval("details", (all) => Promise.all(all.filter((d) => !d.open).map((d) => new Promise((shown) => {
        d.addEventListener("toggle", shown);
        d.open = true;
      }))));
      assert.equal(await h.overflow(page), 0);
    }
    for (const trait of [0, 1, 2]) assert.equal(new Set(looks.map((look) => look[trait])).size, looks.length);
  },

  async "markup stays text, wherever it is put"({ page }) {
    const markup = "<img/src=x/onerror=alert(1)><u>x</u>";
    const staysText = async (where) => {
      assert((await h.text(page, where)).includes(markup), await h.text(page, where));
      assert.equal(await h.count(page, "img, u"), 0);
    };
    assert.equal(await h.paste(page, newLog(markup).commit("t", 2, sha256("a"), sha256("b"))), "undecided");
    await staysText("#verdict");
    await h.verdictAfter(page, () => h.jump(page, `#${new URLSearchParams({ table: markup, hand: 1 })}`));
    await staysText("#verdict");
    const log = newLog(markup);
    await h.click(page, "Pin your own");
    await h.fill(page, "#pin-text", log.trust);
    await h.click(page, "Pin it");
    await h.waitForText(page, "Pinned.");
    await staysText("#key-current");
    await staysText("#key-warning");
    assert.equal(await h.paste(page, log.commit("t", 2, sha256("a"), sha256("b"))), "open");
    await staysText("#verdict");
  },

  async "files are read as people save them, or refused with the cause"({ page, t }) {
    const text = JSON.stringify(played.file, null, 2);
    const path = join(h.scratch(t), "hand.json");
    writeFileSync(path, text);
    assert.equal(await h.verdictAfter(page, async () => (await page.$("#hand-file")).uploadFile(path)), "valid");
    assert.equal(await h.choose(page, `\ufeff${text.replaceAll("\n", "\r\n")}`), "valid");
    assert.equal(await h.choose(page, Buffer.from(`\ufeff${text}`, "utf16le")), "valid");
    assert.equal(await h.verdictAfter(page, () => h.give(page, "body", text)), "valid");
    for (const [file, cause] of [[text.slice(0, 900), /cut short/], [text + " ".repeat(1 << 20), /limit/], [h.hands.trust, /trust file/]]) {
      assert.equal(await h.choose(page, file), "unreadable");
      assert.match(await h.text(page, ".problem"), cause);
    }
  },

  async "a link shows its own hand or none"({ page, site }) {
    Object.assign(site.files, { "hands/t-1/7": JSON.stringify(played.file), "hands/t-1/8": JSON.stringify(played.file) });
    const follow = (hash) => h.verdictAfter(page, () => h.jump(page, hash));
    assert.equal(await follow("#table=t-1&hand=7"), "valid");
    assert.equal(await follow("#table=t-1&hand=8"), "unreadable");
    assert.equal(await h.headline(page), "The site sent a different hand");
    assert.equal(await follow("#log=poker.example/log1&table=t-1&hand=7"), "valid");
    assert.equal(await follow("#log=poker.example/log2&table=t-1&hand=7"), "unreadable");
    assert.equal(await h.headline(page), "The site sent a different hand");
    assert.equal(await follow("#table=t-1&hand=9"), "unreadable");
    assert.equal(await h.headline(page), "Cannot get this hand");
    const asked = site.asked.length;
    assert.equal(await follow("#table=..&hand=1"), "unreadable");
    assert.equal(await h.paste(page, `${site.url}other/#table=t-1&hand=7`), "unreadable");
    assert.equal(site.asked.length, asked);
    assert.equal(await h.paste(page, `${site.url}#table=t-1&hand=7\n`), "valid");
    await h.choose(page, h.vector("omaha").file);
    assert.equal(await h.address(page), site.url);
  },

  async "a slow answer does not replace a later one"({ page, site }) {
    const release = await new Promise((asked) => {
      site.files["hands/t-1/7"] = () => new Promise(asked);
      void h.jump(page, "#table=t-1&hand=7");
    });
    assert.equal(await h.choose(page, h.vector("a chosen genesis").file), "invalid");
    release(JSON.stringify(played.file));
    await h.until(async () => assert(await page.evaluate((url) => performance.getEntriesByName(url).length, `${site.url}hands/t-1/7?oldest`)));
    await page.evaluate(() => fetch("trust").then((response) => response.text()));
    assert.equal(await h.verdict(page), "invalid");
  },

  async "a changed key warns, and is not used until it is accepted"({ page, site }) {
    assert.match(await h.text(page, "#key-current"), /came from this site.*poker\.example\/log1\+6b11f722/);
    site.files.trust = `# only a comment\r\n${h.hands.trust.replaceAll("\n", " \r\n")}`;
    await h.reload(page);
    assert.equal(await h.text(page, "#key-warning"), "");
    site.files.trust = newLog("poker.example/log1").trust;
    await h.reload(page);
    assert.match(await h.text(page, "#key-warning"), /key has changed/);
    assert.equal(await h.choose(page, played.file), "valid");
    assert.equal(await h.verdictAfter(page, () => h.click(page, "Accept the change")), "invalid");
    await h.reload(page);
    assert.equal(await h.text(page, "#key-warning"), "");
  },

  async "a pin outranks the site, lasts, and has its quorum enforced"({ page }) {
    const [a, b, c] = ["a.example", "b.example", "c.example"].map(newWitness);
    const policy = `witness a ${a.vkey}\nwitness b ${b.vkey}\nwitness c ${c.vkey}\ngroup two 2 a b c\nquorum two`;
    const pin = (text) => h.give(page, "#pin-file", text);
    await h.click(page, "Pin your own");
    await pin("log nonsense");
    await h.waitForText(page, "Not pinned. Line 1");
    await pin(h.hands.trust.replace("quorum none", policy));
    await h.waitForText(page, "You pinned");
    await h.reload(page);
    assert.equal(await h.text(page, "#key-warning"), "");
    assert.equal(await h.choose(page, c.cosign(a.cosign(played.file))), "valid");
    assert.equal(await h.choose(page, a.cosign(played.file)), "undecided");
    assert.equal(await h.verdictAfter(page, () => h.click(page, "Remove my pin")), "valid");
  },

  async "without a key nothing passes"({ page, site }) {
    delete site.files.trust;
    await page.evaluate(() => localStorage.clear());
    await h.reload(page);
    assert.equal(await h.choose(page, { ...played.file, trust: h.hands.trust }), "undecided");
  },

  async "the saved file works with no network"({ page, t, browser }) {
    const path = join(h.scratch(t), "verifier.html");
    writeFileSync(path, await h.saved(page, "Save as one offline file"));
    const copy = await h.visit(t, browser, pathToFileURL(path).href);
    assert.match(await h.text(copy, "#key-current"), /saved with the page.*poker\.example\/log1\+6b11f722/);
    assert.equal(await h.choose(copy, h.vector("a seat edited after signing").file), "invalid");
    assert.equal(await h.choose(copy, played.file), "valid");
    assert.deepEqual(await h.cardsIn(copy, ".seat"), played.seats);
    assert.equal(await h.saved(copy, "Save the hand file"), JSON.stringify(played.file));
  },

  async "the keyboard alone is enough"({ page }) {
    const tabTo = async (selector) => {
      for (let presses = 0; !(await h.count(page, `${selector}:focus`)); presses++) {
        assert(presses < 20, `Tab never reaches ${selector}`);
        await page.keyboard.press("Tab");
      }
    };
    await tabTo("#hand-file");
    await tabTo("#hand-text");
    await h.fill(page, "#hand-text", JSON.stringify(played.file));
    await tabTo("#file-form button");
    await page.keyboard.press("Enter");
    await h.waitFor(page, "#verdict.valid:focus");
    await tabTo("#player-seed");
    await page.keyboard.type(field(played.file.commit, "seed-hash"));
    await page.keyboard.press("Enter");
    assert.equal(await h.headline(page), "That is a hash, not a seed");
    await tabTo("[name=way]");
    await page.keyboard.press("ArrowRight");
    await tabTo("#link-table");
  },
});
