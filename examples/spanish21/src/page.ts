// The player's side. Nothing from the server reaches the screen before the guard has seen it.

import { Guard, hashText, type Report } from "cutcard";
import { element, render, say } from "./render.js";
import { BETS, CUT_CARD, GAME, HOUSE_RULES, MOVES, play, score, type Position, type View } from "./rules.js";
import type { Action } from "./table.js";

const trust = await (await fetch("/trust")).text();
const context = await hashText(HOUSE_RULES);
const openGuard = (table: string): Promise<Guard> => Guard.open({ trust, table, game: GAME, context, storage: localStorage });

let guard: Guard;
let view: View;
let position: Position | undefined;
let formerReports: Report[] = [];

async function ask(action: Action): Promise<View> {
  const response = await fetch("/act", { method: "POST", body: JSON.stringify(action) });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as View;
}

/** Shows the guard the whole shoe so far, and returns how its last round stands. */
async function inspect({ commit, deal, rounds, reveal }: View["shoe"]): Promise<Position | undefined> {
  const shoe = await guard.watch(commit);
  if (!deal) return undefined;
  await guard.deal(shoe, deal);

  let last: Position | undefined;
  const cards: (number | null)[] = [];
  for (const round of rounds) {
    if (cards.length >= CUT_CARD || last?.legal.length) throw new Error("The house started a round against its own rules.");
    last = play(round);
    if (last.used !== round.cards.length) throw new Error("The house burned a card.");
    cards.push(...round.cards);
  }
  // Only the hole card of a round in play can still be face down.
  const hidden = cards.includes(null) ? cards.indexOf(null) : cards.length;
  await guard.saw(shoe, 0, cards.slice(0, hidden) as number[]);
  if (hidden < cards.length) await guard.saw(shoe, hidden + 1, cards.slice(hidden + 1) as number[]);

  if (cards.length >= CUT_CARD && !last?.legal.length) await guard.finished(shoe);
  if (reveal) await guard.reveal(shoe, reveal);
  return last;
}

/** A house could bury an unfinished shoe by moving the player to a new table, so the old one's reports stay. */
async function sitAt(table: string): Promise<void> {
  const former = localStorage.getItem("spanish21 table");
  if (former && former !== table) {
    const formerGuard = await openGuard(former);
    await formerGuard.leave();
    formerReports = await formerGuard.reports();
  }
  guard = await openGuard(table);
  localStorage.setItem("spanish21 table", table);
}

/** A round or a move that the player did not ask for would let the house pass over cards that it dislikes. */
function checkObeyed(before: View["shoe"], action: Action, after: View["shoe"]): void {
  const choices = ({ rounds }: View["shoe"]): unknown[] => rounds.flatMap(({ bet, moves }) => [bet, ...moves]);
  const asked = action.do === "bet" ? [action.bet] : MOVES.filter((move) => move === action.do);
  const expected = before.commit.record === after.commit.record ? [...choices(before), ...asked] : [];
  if (choices(after).join() !== expected.join()) throw new Error("The table shows a bet or a move that you did not make on this page.");
}

async function act(action: Action): Promise<void> {
  const next = await ask(action);
  if (next.table !== view?.table) await sitAt(next.table);
  const before = view?.shoe;
  view = next;
  position = undefined;
  let trusted = false;
  try {
    if (before) checkObeyed(before, action, view.shoe);
    position = await inspect(view.shoe);
    trusted = true;
  } finally {
    render(view, position, trusted, await guard.reports(), formerReports);
  }
}

async function giveSeed(): Promise<void> {
  const { seed } = await guard.seed(view.shoe.commit, { seat: 0, phrase: element<HTMLInputElement>("phrase").value });
  await act({ do: "seed", seed });
}

async function playToCutCard(): Promise<void> {
  while (view.shoe.deal && !view.shoe.reveal) {
    const hand = position?.hands[position.active];
    await act(hand ? { do: score(hand.cards).total < 17 ? "hit" : "stand" } : { do: "bet", bet: Math.min(...BETS) });
  }
}

let busy = false;
async function run(task: () => Promise<void>): Promise<void> {
  if (busy) return;
  document.body.ariaBusy = String((busy = true));
  say("");
  await task().catch((error: Error) => say(error.message));
  document.body.ariaBusy = String((busy = false));
}

function on(id: string, event: "click" | "submit", task: () => Promise<void>): void {
  element(id).addEventListener(event, (happening) => {
    if (busy || event === "submit") happening.preventDefault();
    void run(task);
  });
}

on("seeding", "submit", giveSeed);
on("autoplay", "click", playToCutCard);
on("cheat", "click", () => act({ do: "cheat", on: element<HTMLInputElement>("cheat").checked }));
for (const bet of BETS) on(`bet-${bet}`, "click", () => act({ do: "bet", bet }));
for (const name of [...MOVES, "next-shoe"] as const) on(name, "click", () => act({ do: name }));
element("rules").textContent = HOUSE_RULES;
await run(() => act({ do: "look" }));
