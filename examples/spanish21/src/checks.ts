// What the page demands of each view before it is shown.

import type { Guard } from "cutcard";
import type { Play, Shoe, View } from "./messages.js";
import { BUY_IN, chips, IllegalPlay, isSpent, MOVES, play } from "./rules.js";

/** A view that has passed, and the chips that its shoe began with. */
export interface Checked {
  view: View;
  opening: number;
}

function insist(holds: boolean, otherwise: string): void {
  if (!holds) throw new IllegalPlay(otherwise);
}

const choices = (shoe?: Shoe): unknown[] => shoe?.rounds.flatMap(({ bet, moves }) => [bet, ...moves]) ?? [];

/**
 * Throws IllegalPlay unless `view` is the one before it, or follows from it by the action that was sent. A round or a
 * move that the player did not ask for would let the house pass over cards that it dislikes.
 */
export function checkPlay(before: Checked | undefined, sent: Play | undefined, view: View): Checked {
  const { number, rounds } = view.shoe;
  const taken = view.turn === before?.view.turn ? undefined : sent;
  const earlier = taken?.do === "next-shoe" ? undefined : before;
  const due = earlier?.view.shoe.number ?? (before?.view.shoe.number ?? 0) + 1;
  insist(
    number === due && view.table === (before?.view.table ?? view.table),
    "The house changed the shoe or the table.",
  );

  const asked = taken?.do === "bet" ? [taken.bet] : MOVES.filter((move) => move === taken?.do);
  const obeyed = JSON.stringify(choices(view.shoe)) === JSON.stringify([...choices(earlier?.view.shoe), ...asked]);
  insist(obeyed, "The table shows a bet or a move that you did not make.");

  for (const [i, round] of rounds.entries()) {
    const { used, legal } = play(round);
    insist(used === round.cards.length, "The house burned a card.");
    insist(i === rounds.length - 1 || legal.length === 0, "The house left a round unfinished.");
  }

  const opening = earlier?.opening ?? before?.view.balance ?? BUY_IN;
  const { balance } = chips(opening, rounds);
  insist(
    view.balance === balance,
    `The house says that you have ${view.balance} chips, but by the rules you have ${balance}.`,
  );
  return { view, opening };
}

/** Shows the guard the whole shoe so far. A card's position is its place in the rounds, which the rules have fixed. */
export async function checkCards(guard: Guard, { number, commit, deal, rounds, reveal }: Shoe): Promise<void> {
  const shoe = await guard.watch(commit);
  insist(shoe === number, "The house changed the shoe.");
  if (deal) await guard.deal(shoe, deal);

  // Only the hole card of a round in play can still be face down.
  const cards = rounds.flatMap((round) => round.cards);
  const hidden = cards.includes(null) ? cards.indexOf(null) : cards.length;
  if (hidden > 0) await guard.saw(shoe, 0, cards.slice(0, hidden) as number[]);
  if (hidden < cards.length) await guard.saw(shoe, hidden + 1, cards.slice(hidden + 1) as number[]);

  if (isSpent(rounds)) await guard.finished(shoe);
  if (reveal) await guard.reveal(shoe, reveal);
}
