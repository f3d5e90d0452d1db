import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import * as h from "./harness.js";
import { newLog, newWitness, sha256 } from "./signer.js";

const played = h.vector("hold'em with player seeds");
const field = (receipt, name) => new RegExp(`^${name} (.*)$`, "m").exec(receipt.record)[1];
const headline = (page) => page.textContent("#headline");

const cases = {
  async "every shared hand gets its verdict and its cards"({ page }) {
    for (const c of h.hands.cases) {
      assert.equal(await h.choose(page, c.file), c.expect, c.name);
      assert.deepEqual(await h.cardsIn(page, ".seat:has(.card)"), c.seats ?? [], c.name);
      assert.deepEqual(await h.cardsIn(page, ".board"), c.board ? [c.board] : [], c.name);
      if (c.cards) assert.equal(await h.wholeDeck(page), c.cards, c.name);
      else assert.equal(await page.locator(".card").count(), 0, c.name);
      assert.equal(/voided/.test(await headline(page)), c.outcome === "voided", c.name);
      assert.equal(/never dealt/.test(await headline(page)), c.outcome === "unused", c.name);
    }
  },

  async "every shared shuffle comes out of the form of bare seeds"({ page }) {
    await page.check("[value=seeds-form]");
    await page.selectOption("#layout", "shoe");
    for (const s of h.shuffles) {
      await page.fill("#server-seed", ` ${s.server_seed.toUpperCase()} `);
      await page.fill("#commitment", s.seed_hash);
      await page.fill("#prev-seed", s.prev_seed);
      await page.selectOption("#deck", s.deck);
      await page.fill("#decks", String(s.decks));
      await page.fill("#seat-count", String(s.seats.length));
      for (const [seat, seed] of s.seats.entries()) await page.locator("#seat-rows input").nth(seat).fill(seed ?? "");
      assert.equal(await h.verdictAfter(page, () => page.press("#server-seed", "Enter")), "unsigned", s.name);
      assert.equal(await h.wholeDeck(page), s.cards, s.name);
      await h.unfold(page, "Each step", ".steps");
      assert.deepEqual(await h.cardsIn(page, ".steps"), [s.cards.slice(0, -3)], s.name);
      assert.equal(await page.locator(".steps small").count(), s.rejections, s.name);
    }
    await page.fill("#server-seed", await page.inputValue("#commitment"));
    assert.equal(await h.verdictAfter(page, () => page.press("#server-seed", "Enter")), "unreadable");
    assert.equal(await headline(page), "That is a hash, not a seed");
  },

  async "the verdicts differ in words, shape and colour, and fit a phone"({ page }) {
    await page.setViewportSize(h.PHONE.viewport);
    const files = ["omaha", "dealt, not revealed", "a layout from the future", "a chosen genesis"].map((name) => h.vector(name).file);
    const looks = [];
    for (const file of [...files, "x".repeat(500)]) {
      await h.choose(page, file);
      looks.push(await page.$eval(".ruling", (r) => [r.children[1].textContent, r.querySelector("path").getAttribute("d"), getComputedStyle(r).backgroundColor]));
      await page.$$eval("details", (all) => Promise.all(all.filter((d) => !d.open).map((d) => new Promise((shown) => {
        d.addEventListener("toggle", shown);
        d.open = true;
      }))));
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), h.PHONE.viewport.width);
    }
    for (const trait of [0, 1, 2]) assert.equal(new Set(looks.map((look) => look[trait])).size, looks.length);
  },

  async "markup stays text, wherever it is put"({ page, site }) {
    const markup = "<img/src=x/onerror=alert(1)><u>x</u>";
    const staysText = async (where) => {
      assert((await page.textContent(where)).includes(markup), await page.textContent(where));
      assert.equal(await page.locator("img, u").count(), 0);
    };
    assert.equal(await h.paste(page, newLog(markup).commit("t", 2, sha256("a"), sha256("b"))), "undecided");
    await staysText("#verdict");
    await h.verdictAfter(page, () => page.goto(`${site.url}#${new URLSearchParams({ table: markup, hand: 1 })}`));
    await staysText("#verdict");
    const log = newLog(markup);
    await page.click("text=Pin your own");
    await page.fill("#pin-text", log.trust);
    await page.click("#pin-form button");
    await page.waitForSelector("text=Pinned.");
    await staysText("#key-current");
    await staysText("#key-warning");
    assert.equal(await h.paste(page, log.commit("t", 2, sha256("a"), sha256("b"))), "open");
    await staysText("#verdict");
  },

  async "files are read as people save them, or refused with the cause"({ page }) {
    const text = JSON.stringify(played.file, null, 2);
    assert.equal(await h.choose(page, `\ufeff${text.replaceAll("\n", "\r\n")}`), "valid");
    assert.equal(await h.choose(page, Buffer.from(`\ufeff${text}`, "utf16le")), "valid");
    const dataTransfer = await page.evaluateHandle((text) => {
      const dropped = new DataTransfer();
      dropped.items.add(new File([text], "hand.json"));
      return dropped;
    }, text);
    assert.equal(await h.verdictAfter(page, () => page.dispatchEvent("body", "drop", { dataTransfer })), "valid");
    for (const [file, cause] of [[text.slice(0, 900), /JSON/], [text + " ".repeat(5 << 20), /limit/], [h.hands.trust, /trust file/]]) {
      assert.equal(await h.choose(page, file), "unreadable");
      assert.match(await page.textContent(".problem"), cause);
    }
  },

  async "a link shows its own hand or none"({ page, site }) {
    Object.assign(site.files, { "hands/t-1/7": JSON.stringify(played.file), "hands/t-1/8": JSON.stringify(played.file) });
    const follow = (hash) => h.verdictAfter(page, () => page.goto(site.url + hash));
    assert.equal(await follow("#table=t-1&hand=7"), "valid");
    assert.equal(await follow("#table=t-1&hand=8"), "unreadable");
    assert.equal(await headline(page), "The site sent a different hand");
    assert.equal(await follow("#table=t-1&hand=9"), "unreadable");
    assert.equal(await headline(page), "Cannot get this hand");
    const asked = site.asked.length;
    assert.equal(await follow("#table=..&hand=1"), "unreadable");
    assert.equal(await h.paste(page, `${site.url}other/#table=t-1&hand=7`), "unreadable");
    assert.equal(site.asked.length, asked);
    assert.equal(await h.paste(page, `${site.url}#table=t-1&hand=7\n`), "valid");
    await h.choose(page, h.vector("omaha").file);
    assert.equal(page.url(), site.url);
  },

  async "a slow answer does not replace a later one"({ page, site }) {
    const release = await new Promise((asked) => {
      site.files["hands/t-1/7"] = () => new Promise(asked);
      void page.goto(`${site.url}#table=t-1&hand=7`);
    });
    assert.equal(await h.choose(page, h.vector("a chosen genesis").file), "invalid");
    await Promise.all([page.waitForEvent("requestfinished"), release(JSON.stringify(played.file))]);
    await page.evaluate(() => fetch("trust").then((response) => response.text()));
    assert.equal(await page.getAttribute("#verdict", "data-verdict"), "invalid");
  },

  async "a broken chain is found"({ page, site }) {
    const log = newLog("poker.example/forged");
    Object.assign(site.files, {
      trust: log.trust,
      "hands/t/4": log.commit("t", 4, sha256("4"), sha256("3")),
      "hands/t/3": log.commit("t", 3, sha256("3"), sha256("2")),
      "hands/t/2": log.commit("t", 2, sha256("another 2"), sha256("1")),
    });
    await page.evaluate(() => localStorage.clear());
    await page.goto(`${site.url}#table=t&hand=4`);
    await h.reload(page);
    await page.click("text=Check the earlier hands");
    await page.waitForSelector("text=The chain holds for 1 earlier hand: 0 played, 0 voided, 0 never dealt, 1 not revealed. It could not be followed to hand 2.");
    assert.match(await page.textContent(".chain .invalid"), /^Hand 2The table’s chain is broken/);
  },

  async "a changed key warns, and is not used until it is accepted"({ page, site }) {
    assert.match(await page.textContent("#key-current"), /came from this site.*poker\.example\/log1\+6b11f722/);
    site.files.trust = `# only a comment\r\n${h.hands.trust.replaceAll("\n", " \r\n")}`;
    await h.reload(page);
    assert.equal(await page.textContent("#key-warning"), "");
    site.files.trust = newLog("poker.example/log1").trust;
    await h.reload(page);
    assert.match(await page.textContent("#key-warning"), /key has changed/);
    assert.equal(await h.choose(page, played.file), "valid");
    assert.equal(await h.verdictAfter(page, () => page.click("text=/^Accept the change$/")), "invalid");
    await h.reload(page);
    assert.equal(await page.textContent("#key-warning"), "");
  },

  async "a pin outranks the site, lasts, and has its quorum enforced"({ page }) {
    const [a, b, c] = ["a.example", "b.example", "c.example"].map(newWitness);
    const policy = `witness a ${a.vkey}\nwitness b ${b.vkey}\nwitness c ${c.vkey}\ngroup two 2 a b c\nquorum two`;
    const pin = (text) => page.setInputFiles("#pin-file", { name: "trust", mimeType: "text/plain", buffer: Buffer.from(text) });
    await page.click("text=Pin your own");
    await pin("log nonsense");
    await page.waitForSelector("text=Not pinned. Line 1");
    await pin(h.hands.trust.replace("quorum none", policy));
    await page.waitForSelector("text=You pinned");
    await h.reload(page);
    assert.equal(await page.textContent("#key-warning"), "");
    assert.equal(await h.choose(page, c.cosign(a.cosign(played.file))), "valid");
    assert.equal(await h.choose(page, a.cosign(played.file)), "undecided");
    assert.equal(await h.verdictAfter(page, () => page.click("text=Remove my pin")), "valid");
  },

  async "without a key nothing passes"({ page, site }) {
    delete site.files.trust;
    await page.evaluate(() => localStorage.clear());
    await h.reload(page);
    assert.equal(await h.choose(page, { ...played.file, trust: h.hands.trust }), "undecided");
  },

  async "the saved file works with no network"({ page, t, browser }) {
    const path = join(h.scratch(t), "verifier.html");
    const [saved] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
    await saved.saveAs(path);
    const copy = await h.visit(t, browser, pathToFileURL(path).href, { offline: true });
    assert.match(await copy.textContent("#key-current"), /saved with the page.*poker\.example\/log1\+6b11f722/);
    assert.equal(await h.choose(copy, h.vector("a seat edited after signing").file), "invalid");
    assert.equal(await h.choose(copy, played.file), "valid");
    assert.deepEqual(await h.cardsIn(copy, ".seat"), played.seats);
    const [evidence] = await Promise.all([copy.waitForEvent("download"), copy.click("text=Save the hand file")]);
    assert.equal(readFileSync(await evidence.path(), "utf8"), JSON.stringify(played.file));
  },

  async "the keyboard alone is enough"({ page }) {
    const tabTo = async (selector) => {
      for (let presses = 0; !(await page.$(`${selector}:focus`)); presses++) {
        assert(presses < 20, `Tab never reaches ${selector}`);
        await page.keyboard.press("Tab");
      }
    };
    await tabTo("#hand-file");
    await tabTo("#hand-text");
    await page.keyboard.insertText(JSON.stringify(played.file));
    await tabTo("#file-form button");
    await page.keyboard.press("Enter");
    await page.waitForSelector("#verdict.valid:focus");
    await tabTo("#player-seed");
    await page.keyboard.insertText(field(played.file.commit, "seed-hash"));
    await page.keyboard.press("Enter");
    assert.equal(await headline(page), "That is a hash, not a seed");
    await tabTo("[name=way]");
    await page.keyboard.press("ArrowRight");
    await tabTo("#link-table");
  },
};

test("the page, on a static server", async (suite) => {
  const browser = await h.launch();
  suite.after(() => browser.close());
  for (const [name, run] of Object.entries(cases)) {
    await suite.test(name, async (t) => {
      const site = await h.serve(t);
      await run({ t, browser, site, page: await h.visit(t, browser, site.url) });
    });
  }
});
