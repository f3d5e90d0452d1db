/* global document */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

/** The table's server, as a process. */
export class Server {
  port = 0;

  constructor(appliance, env) {
    Object.assign(this, { appliance, env });
  }

  /** Starts it again on the same port. It has no `url` if it did not get that far. */
  async start() {
    const args = [fileURLToPath(new URL("../dist/server.js", import.meta.url)), this.appliance.socket, this.appliance.trustFile];
    this.process = spawn(process.execPath, args, { env: { ...process.env, ...this.env, PORT: this.port } });
    this.exited = once(this.process, "exit");
    this.errors = text(this.process.stderr);
    const { value = "" } = await createInterface(this.process.stdout)[Symbol.asyncIterator]().next();
    this.url = /http:\S+/.exec(value)?.[0];
    if (this.url) this.port = new URL(this.url).port;
    return this;
  }

  stop() {
    this.process.kill("SIGKILL");
    return this.exited;
  }

  async ask(token, request) {
    const options = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(request) };
    const response = await fetch(`${this.url}play`, options);
    return response.ok ? response.json() : { status: response.status };
  }
}

/** A player with a browser of their own, whose replies pass through `tamper`. If it returns "lose", one is cut short. */
export class Visitor {
  requests = [];

  static async open(t, browser, server, viewport = { width: 1280, height: 800 }) {
    const visitor = Object.assign(new Visitor(), { viewport, context: await browser.createBrowserContext() });
    const line = createServer((request, response) => visitor.#relay(server, request, response).catch(() => response.destroy()));
    await once(line.listen(0, "127.0.0.1"), "listening");
    t.after(() => line.close().closeAllConnections());
    t.after(() => visitor.context.close());
    visitor.url = `http://127.0.0.1:${line.address().port}/`;
    visitor.tab = await visitor.openTab();
    return visitor;
  }

  async #relay(server, request, response) {
    const body = request.method === "POST" ? await text(request) : undefined;
    const { authorization = "" } = request.headers;
    const upstream = await fetch(new URL(request.url, server.url), { method: request.method, headers: { authorization }, body });
    const headers = ["content-type", "content-security-policy"].map((name) => [name, upstream.headers.get(name)]);
    response.writeHead(upstream.status, Object.fromEntries(headers));
    if (!body || !upstream.ok) return response.end(await upstream.text());
    const reply = await upstream.json();
    this.requests.push(JSON.parse(body));
    this.view = reply.view;
    // With no answer at all, a browser would send the request again by itself.
    response.end(this.tamper?.(reply) === "lose" ? "{" : JSON.stringify(reply));
  }

  async openTab() {
    const page = await this.context.newPage();
    page.on("pageerror", assert.ifError);
    await page.setViewport(this.viewport);
    return new Tab(page, this.url).load();
  }
}

class Tab {
  constructor(page, url) {
    Object.assign(this, { page, url });
  }

  async load() {
    await this.page.goto(this.url, { timeout: 0 });
    return this.idle();
  }

  async idle() {
    await this.page.waitForFunction(() => document.body.ariaBusy === "false", { polling: 50, timeout: 120_000 });
    return this;
  }

  async click(...ids) {
    await this.page.bringToFront();
    for (const id of ids) {
      // Spread over the button, so that no browser takes two clicks for a double one.
      await this.page.click(`#${id}`, { offset: { x: (this.x = this.x === 2 ? 11 : 2), y: 6 } });
      await this.idle();
    }
  }

  read(...ids) {
    return this.page.evaluate((ids) => ids.map((id) => document.getElementById(id).textContent), ids);
  }

  buttons() {
    return this.page.$$eval("#felt button", (all) => all.filter((button) => button.checkVisibility()).map(({ id }) => id));
  }

  /** Bets until a round waits for a move, as one with a blackjack does not. */
  async startRound() {
    while (!(await this.buttons()).includes("stand")) await this.click("bet-10");
  }

  async evidence(within = "evidence") {
    const link = await this.page.$eval(`#${within} a`, ({ href }) => href);
    return decodeURIComponent(link.slice(link.indexOf(",") + 1));
  }
}
