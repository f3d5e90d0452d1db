import assert from "node:assert/strict";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { Player } from "../../dist/player/player.js";
import { decide } from "../../dist/player/strategy.js";
import { random, strikes } from "./faults.js";

/** What lag can leave behind. Any other finding is a false one. */
const LAG = ["given-up", "named-missing", "dropped-action", "uncut", "skipped", "unclosed"];

/** A player with bad habits on a bad line. A check that fails is an unhandled rejection, which ends the run. */
export class Bot {
  tabs = [];
  #storage = new Map();
  #late = [];
  #stopped = false;

  constructor(room, table, name, trust) {
    Object.assign(this, { room, table, name, trust });
  }

  async openTab() {
    const onReport = async ({ findings, evidence }) => {
      const accusations = findings.filter(({ code }) => !LAG.includes(code));
      if (accusations.length > 0) assert.fail(`a false finding: ${JSON.stringify(evidence)}`);
    };
    const guard = { trust: this.trust, player: this.name, storage: this.#storage, pollMs: 0, onReport };
    const send = (request) => this.#send(request);
    const onChange = (tab) => Promise.resolve().then(() => this.#play(tab));
    this.tabs.push(await Player.open({ table: this.table, send, guard, onChange, retryMs: 5 }));
    if (this.#stopped) this.stop();
  }

  stop() {
    this.#stopped = true;
    for (const tab of this.tabs) tab.stop();
  }

  async #send(request) {
    await yieldTurn();
    if (this.#stopped || strikes("lost request")) throw new Error("lost");
    const deliver = (request) => this.room.answer(this.name, structuredClone(request));
    if (request.do !== "watch") {
      if (strikes("request sent twice")) deliver(request).catch(() => {});
      if (strikes("request repeated much later")) this.#late.push(request);
      if (this.#late.length > 0 && random(20) === 0) deliver(this.#late.shift()).catch(() => {});
    }
    if (request.do === "seed" && strikes("slow seed")) await this.#runClockOut();
    if (request.do === "act" && strikes("clock runs out")) await this.#runClockOut();
    const reply = JSON.stringify(await deliver(request));
    if (strikes("lost reply")) throw new Error("lost");
    return JSON.parse(reply);
  }

  async #runClockOut() {
    const table = this.room.table(this.table);
    table.since = 0;
    table.wake();
    await yieldTurn();
  }

  async #play(tab) {
    const { scene, trouble } = tab;
    if (trouble) return assert.match(trouble.message, /^(lost|died|table \S+ has stopped)$/, trouble.stack);
    if (this.#stopped || !this.tabs.includes(tab)) return;
    const { room, hand, choices } = scene;
    if (hand?.outcome === "played") {
      const paid = this.room.table(this.table).hand(hand.hand).ending.stacks;
      const workedOut = hand.position.seats.map(({ stack }) => stack);
      assert.deepEqual(workedOut, paid);
      if (this.tabs.length > 1) return this.#closeTab(tab);
    }
    if (strikes("reload")) return this.openTab().then(() => this.#closeTab(tab));
    if (!room.you) return tab.tell({ do: "sit", name: this.name, chips: 100 + random(400) });
    if (room.you.out) await tab.tell({ do: "sit-in" }).catch(expectRefusal);
    if (choices.length === 0) return;

    if (strikes("player leaves")) return tab.leave();
    if (strikes("player sits out")) await tab.tell({ do: "sit-out" }).catch(expectRefusal);
    if (strikes("second tab")) await this.openTab();
    const action = random(12) === 0 ? reckless(choices) : decide(scene, random);
    const clicks = strikes("double click") ? [action, action] : [action];
    await Promise.all(clicks.map((action) => tab.act(scene, action).catch(expectRefusal)));
  }

  #closeTab(tab) {
    if (this.tabs.length === 1) return;
    this.tabs = this.tabs.filter((other) => other !== tab);
    tab.stop();
  }
}

/** Sensible play makes few side pots. */
function reckless(choices) {
  const { verb, max } = choices.at(-1);
  return max ? { verb, chips: max } : { verb };
}

const expectRefusal = (error) =>
  assert.match(error.message, /has passed|is over|moved on|cannot act|no seat/, error.stack);
