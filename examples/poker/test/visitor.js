/* global document */
import { until } from "./rig.js";

const MY_TURN = "#turn:enabled";

/** One tab of a person's browser. */
export class Visitor {
  errors = [];

  static async open(context, url, viewport = { width: 1280, height: 800 }) {
    const visitor = Object.assign(new Visitor(), { context, page: await context.newPage() });
    visitor.page.on("pageerror", (error) => visitor.errors.push(error.message));
    await visitor.page.setViewport(viewport);
    await visitor.goto(url);
    return visitor;
  }

  async goto(url = this.url) {
    this.url = url;
    await this.page.goto(url, { timeout: 0 });
    await this.see(".room");
  }

  async sit(name, chips = 1000) {
    await this.see("#sit");
    await this.page.$eval("#name", (input, name) => (input.value = name), name);
    await this.page.$eval("#chips", (input, chips) => (input.value = chips), chips);
    await this.click("#sit");
    await this.see("#leave");
  }

  /** An attribute, or the text, of all that match. */
  all(selector, attribute) {
    const read = (selector, name) =>
      [...document.querySelectorAll(selector)].map((it) => (name ? it.getAttribute(name) : it.textContent));
    return this.page.evaluate(read, selector, attribute ?? "");
  }

  async has(selector) {
    return (await this.all(selector)).length > 0;
  }

  see(selector) {
    return until(() => this.has(selector));
  }

  async click(selector) {
    await this.see(selector);
    await this.page.evaluate((selector) => document.querySelector(selector).click(), selector);
  }

  isTurn() {
    return this.has(MY_TURN);
  }

  /** Takes the first of these choices that is open, and waits until the turn has left the screen. */
  async choose(...ids) {
    const click = (ids) => ids.flatMap((id) => document.getElementById(id) ?? [])[0]?.click();
    await this.takeTurn(() => this.page.evaluate(click, ids));
  }

  async takeTurn(how) {
    const [[hand], [turn]] = [await this.all(".room", "data-hand"), await this.all(".room", "data-turn")];
    await how();
    await until(async () => !(await this.has(`.room[data-hand="${hand}"][data-turn="${turn}"] ${MY_TURN}`)));
  }

  stay() {
    return this.choose("check", "call", "show");
  }

  cards() {
    return this.all(".mine .card, #board .card", "data-card");
  }

  async hand() {
    return Number((await this.all(".room", "data-hand"))[0]);
  }

  /** Clicks on Verify, and gives what the verifier page says in its new tab. */
  async verify(within) {
    const before = await this.context.pages();
    await this.page.bringToFront();
    await this.page.click(`${within} .verify`);
    const page = await until(async () => (await this.context.pages()).find((page) => !before.includes(page)));
    await page.waitForSelector("#verdict[data-verdict]", { timeout: 0 });
    const says = await page.$eval("#result", (result) => result.textContent);
    await page.close();
    return says;
  }

  async evidence(hand) {
    const [link] = await this.all(`#hands [data-hand="${hand}"] .save`, "href");
    return decodeURIComponent(link.slice(link.indexOf(",") + 1));
  }
}

/** Has each visitor take their turns until `done`. */
export function play(visitors, done, move = (visitor) => visitor.stay()) {
  return until(async () => {
    for (const visitor of visitors) {
      if (!(await visitor.isTurn())) continue;
      if (await done()) return true;
      await move(visitor);
    }
    return done();
  });
}
