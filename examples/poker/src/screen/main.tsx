// Joins the page to a Player, and draws the screen again whenever that changes.

import { hashText } from "cutcard";
import type { SeatReport } from "cutcard/seat";
import { render } from "preact";
import { isTableName, type Config } from "../messages.js";
import { Player } from "../player/player.js";
import { connect } from "cutcard-plumbing/connect.js";
import { App } from "./app.js";
import { Ledger } from "./ledger.js";

const root = document.getElementById("app")!;

async function start(): Promise<void> {
  if (!isSecureContext) throw new Error("The guard needs WebCrypto, so open this page over HTTPS or on localhost.");
  const table = new URLSearchParams(location.search).get("table") ?? "main";
  if (!isTableName(table)) throw new Error("A table's name has up to 32 of a-z, 0-9 and hyphens.");

  const { trust, publisher } = (await (await fetch("config")).json()) as Config;
  const token = localStorage.getItem("poker-token") ?? crypto.randomUUID();
  localStorage.setItem("poker-token", token);

  const ledger = new Ledger(publisher);
  const draw = (): void => render(<App table={table} player={player} ledger={ledger} />, root);
  const recount = async (): Promise<void> => {
    ledger.tally = await player.guard.tally();
    draw();
  };
  const show = (report: SeatReport): void => void (ledger.take(report) ? recount() : draw());

  // The studio's hook. A real room also sends reports somewhere that its game server cannot reach.
  const onReport = (report: SeatReport): void => {
    if (report.findings.length > 0) void player.report(report).catch(console.error);
    show(report);
  };

  const player: Player = await Player.open({
    table,
    send: connect(location.href, token),
    // Each development appliance is a new log, whose hands must not be compared with an older one's.
    guard: { trust, publisher, player: await hashText(trust + token), onReport },
    // Of several tabs, only the first to find something gets onReport.
    onView: ({ report }) => show(report),
    onChange: draw,
  });
  root.replaceChildren();
  for (const report of await player.guard.reports()) ledger.take(report);
  await recount();
}

start().catch((error: Error) => (root.textContent = `The table cannot open. ${error.message}`));
