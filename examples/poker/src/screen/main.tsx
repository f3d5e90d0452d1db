// Joins the page to a Player, and draws the screen again whenever that changes.

import { hashText } from "cutcard";
import type { SeatReport } from "cutcard/seat";
import { render } from "preact";
import { isTableName, type Config } from "../messages.js";
import { Player } from "../player/player.js";
import { connect } from "cutcard-plumbing/connect.js";
import { App } from "./app.js";

const root = document.getElementById("app")!;

async function start(): Promise<void> {
  if (!isSecureContext) throw new Error("The guard needs WebCrypto, so open this page over HTTPS or on localhost.");
  const table = new URLSearchParams(location.search).get("table") ?? "main";
  if (!isTableName(table)) throw new Error("A table's name has up to 32 of a-z, 0-9 and hyphens.");

  const { trust, publisher } = (await (await fetch("config")).json()) as Config;
  const token = localStorage.getItem("poker-token") ?? crypto.randomUUID();
  localStorage.setItem("poker-token", token);

  let reports = 0;
  const draw = (): void => render(<App table={table} player={player} reports={reports} />, root);

  // The studio's hook. A real room also sends `report.evidence` somewhere that its game server cannot reach.
  const onReport = (report: SeatReport): void => {
    reports++;
    if (report.findings.length > 0) void player.report(report).catch(console.error);
    draw();
  };

  // Each development appliance is a new log, whose hands must not be compared with an older one's.
  const guard = { trust, publisher, player: await hashText(trust + token), onReport };
  root.replaceChildren();
  const player: Player = await Player.open({ table, send: connect(location.href, token), guard, onChange: draw });
}

start().catch((error: Error) => (root.textContent = `The table cannot open. ${error.message}`));
