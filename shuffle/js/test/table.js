// Two guarded players at the test dealer's table.

import { once } from "node:events";
import { createServer } from "node:http";
import { SeatGuard } from "cutcard/seat";
import { Hand, rules } from "./dealer.js";
import { Log } from "./log.js";

export const summary = ({ status, findings }) => [status, ...findings.map(({ code, proved }) => (proved ? `${code}!` : code))].join(" ");

export class Table {
  log = new Log();
  storage = new Map();
  alerts = [];
  hands = [];

  static async open(t, options) {
    const table = Object.assign(new Table(), { options });
    const publisher = createServer(({ url }, response) => {
      const hand = table.published?.(url) ?? table.hands.findLast(({ number }) => url === `/hands/t/${number}`);
      response.end(JSON.stringify(hand?.records() ?? {}));
    }).listen(0, "127.0.0.1");
    await once(publisher, "listening");
    t.after(() => publisher.close().closeAllConnections());
    table.publisher = `http://127.0.0.1:${publisher.address().port}`;
    table.guards = [await table.guard(0), await table.guard(1)];
    table.log.add("an earlier record\n");
    return table;
  }

  /** Opens a seat's guard again, as after a reload. */
  guard(seat, options) {
    const { log: { trust }, storage, publisher } = this;
    const onReport = (report) => seat === 1 && this.alerts.push(summary(report));
    return SeatGuard.open({ trust, table: "t", player: `p${seat}`, rules, storage, publisher, pollMs: 0, onReport, ...this.options, ...options });
  }

  get hand() {
    return this.hands.at(-1);
  }

  terms(seat, hand = this.hand) {
    return { hand: hand.number, seats: 2, seat, setup: "stakes 1/2" };
  }

  /** Sends each seat its feed, and gives the view of seat 1. */
  async push() {
    return (await Promise.all(this.guards.map((guard, seat) => guard.follow(this.terms(seat), this.hand.feed(seat)))))[1];
  }

  async commit({ seats = (tickets) => tickets, number = (this.hand?.number ?? 0) + 1, ...how } = {}) {
    const tickets = await Promise.all(this.guards.map(async (guard) => (await guard.tickets())[0]));
    this.hands.push(new Hand(this.log, number, seats(tickets), { before: this.hands.find((hand) => hand.number === number - 1), ...how }));
    return this.push();
  }

  seeds() {
    return Promise.all(this.guards.map((guard) => guard.disclose(this.hand.number)));
  }

  async deal(how) {
    await this.commit(how);
    await this.hand.deal(await this.seeds());
    return this.push();
  }

  async bet() {
    for (const guard of this.guards) {
      await this.push();
      this.hand.lines.push((await guard.act(this.hand.number, "checks")).line);
    }
  }

  /** Plays a dealt hand to its close. */
  async finish(payout = "seat 0 wins") {
    await this.bet();
    this.hand.up(3);
    await this.bet();
    this.hand.up(1);
    this.hand.show(0);
    this.hand.lines.push(payout);
    this.hand.close();
    return this.push();
  }
}
