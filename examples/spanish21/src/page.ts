// Ties the buttons to the player's seat. The screen is drawn only from what the seat has checked.

import { Refusal } from "cutcard-plumbing/refusal.js";
import type { Action, View } from "./messages.js";
import { element, render, say } from "./render.js";
import { BETS, HOUSE_RULES, isSpent, MOVES, play, score } from "./rules.js";
import { withSeat, type Seat } from "./seat.js";

/** The second tap of a double one must not land on the button that appears under it. */
const SETTLE_MS = 300;

type Task = (seat: Seat) => Promise<void>;

let shown: View | undefined;
let busy = false;

async function show(seat: Seat): Promise<void> {
  shown = seat.notes.latest?.view;
  render(seat.notes, await seat.reports());
}

/** Does a task only at the table that is on the screen, which another tab may have left. */
const atTable =
  (task: Task): Task =>
  (seat) =>
    seat.notes.latest?.view.table === shown?.table
      ? task(seat)
      : Promise.reject(new Refusal("You are at a new table now."));

const act = (seat: Seat, action: Action): Promise<void> => seat.act(action, (shown as View).turn);

async function giveSeed(seat: Seat): Promise<void> {
  await act(seat, { do: "seed", seed: await seat.seed(shown as View, element<HTMLInputElement>("phrase").value) });
}

async function playToCutCard(seat: Seat): Promise<void> {
  for (let turn; shown && shown.turn !== turn && !isSpent(shown.shoe.rounds); await show(seat)) {
    turn = shown.turn;
    const position = shown.shoe.rounds.slice(-1).map(play)[0];
    const hand = position?.hands[position.active];
    await act(
      seat,
      hand ? { do: score(hand.cards).total < 17 ? "hit" : "stand" } : { do: "bet", bet: Math.min(...BETS) },
    );
  }
}

async function run(task: Task): Promise<void> {
  document.body.ariaBusy = String((busy = true));
  const settled = new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  say("");
  await withSeat((seat) => task(seat).finally(() => show(seat))).catch((error: Error) =>
    say(error.message, !(error instanceof Refusal)),
  );
  await settled;
  document.body.ariaBusy = String((busy = false));
}

function on(id: string, event: "click" | "submit", task: Task): void {
  element(id).addEventListener(event, (happening) => {
    const ignored = busy || (happening instanceof MouseEvent && happening.detail > 1);
    if (ignored || event === "submit") happening.preventDefault();
    if (!ignored) void run(atTable(task));
  });
}

on("seeding", "submit", giveSeed);
on("autoplay", "click", playToCutCard);
on("retry", "click", (seat) => seat.sync());
on("new-table", "click", (seat) => seat.moveToNewTable());
on("cheat", "click", (seat) => act(seat, { do: "cheat", on: element<HTMLInputElement>("cheat").checked }));
for (const bet of BETS) on(`bet-${bet}`, "click", (seat) => act(seat, { do: "bet", bet }));
for (const name of [...MOVES, "next-shoe"] as const) on(name, "click", (seat) => act(seat, { do: name }));
element("rules").textContent = HOUSE_RULES;
await run((seat) => seat.sync());
