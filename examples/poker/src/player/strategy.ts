// How a bot plays, from its own cards and what is public. It is fair company, and no shark.

import type { Action } from "../game/actions.js";
import { strength } from "../game/ranking.js";
import type { Position } from "../game/replay.js";
import type { Scene } from "./player.js";

const DECK = [..."23456789TJQKA"].flatMap((rank) => [..."cdhs"].map((suit) => rank + suit));
const SAMPLES = 40;

/** A whole number below `limit`. */
export type Random = (limit: number) => number;

/** Whether `mine` beats or ties every hand shown so far. */
export const isWinning = (mine: string[], { seats, board }: Position): boolean =>
  seats.every(({ shown }) => !shown || strength([...mine, ...board]) >= strength([...shown, ...board]));

export function decide({ hand, choices }: Scene, random: Random): Action {
  const { mine, position, terms } = hand!;
  const [, stay, raise] = choices;
  if (stay?.verb === "shows") return { verb: isWinning(mine, position) ? "shows" : "mucks" };

  const { seats, board, setup } = position;
  const pot = seats.reduce((sum, { paid }) => sum + paid, 0);
  const call = stay && "min" in stay ? stay.min : 0;
  const rivals = seats.filter(({ folded }) => !folded).length - 1;
  // It wants a better hand against more rivals, at a worse price, and for more of its stack.
  const wanted = 0.32 + 0.02 * rivals + (0.25 * call) / (pot + call) + (0.22 * call) / seats[terms.seat!]!.stack;
  const edge = equity(mine, board, random) + (random(11) - 5) / 100 - wanted;

  const bluffs = call === 0 && random(10) === 0;
  if (raise && "min" in raise && (edge > 0.26 || bluffs)) {
    const extra = setup.smallBlind * Math.floor((pot * (0.3 + random(40) / 100)) / setup.smallBlind);
    return { verb: raise.verb, chips: Math.min(raise.min + extra, raise.max) };
  }
  if (call === 0) return { verb: "checks" };
  return edge > 0 ? { verb: "calls", chips: call } : { verb: "folds" };
}

/** How often `mine` holds up against one unknown hand. */
function equity(mine: string[], board: string[], random: Random): number {
  const unseen = DECK.filter((card) => !mine.includes(card) && !board.includes(card));
  let wins = 0;
  for (let sample = 0; sample < SAMPLES; sample++) {
    const rest = [...unseen];
    const take = (count: number): string[] =>
      Array.from({ length: count }, () => rest.splice(random(rest.length), 1)[0]!);
    const full = [...board, ...take(5 - board.length)];
    if (strength([...mine, ...full]) >= strength([...take(2), ...full])) wins++;
  }
  return wins / SAMPLES;
}
