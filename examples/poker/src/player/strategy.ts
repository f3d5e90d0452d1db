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
  const { mine, position } = hand!;
  const [, stay, raise] = choices;
  if (stay?.verb === "shows") return { verb: isWinning(mine, position) ? "shows" : "mucks" };

  const pot = position.seats.reduce((sum, { paid }) => sum + paid, 0);
  const call = stay && "min" in stay ? stay.min : 0;
  const confidence = equity(mine, position.board, random) + (random(21) - 10) / 100;
  const bluffs = call === 0 && random(10) === 0;
  if (raise && "min" in raise && (confidence > 0.68 + call / pot / 2 || bluffs)) {
    const chips =
      raise.min + position.setup.smallBlind * Math.floor((pot * random(60)) / 100 / position.setup.smallBlind);
    return { verb: raise.verb, chips: Math.min(chips, raise.max) };
  }
  if (call === 0) return { verb: "checks" };
  return confidence ** 1.4 > call / (pot + call) ? { verb: "calls", chips: call } : { verb: "folds" };
}

/** How often `mine` holds up against one unknown hand. */
function equity(mine: string[], board: string[], random: Random): number {
  let wins = 0;
  for (let sample = 0; sample < SAMPLES; sample++) {
    const rest = DECK.filter((card) => !mine.includes(card) && !board.includes(card));
    const take = (count: number): string[] =>
      Array.from({ length: count }, () => rest.splice(random(rest.length), 1)[0]!);
    const full = [...board, ...take(5 - board.length)];
    if (strength([...mine, ...full]) >= strength([...take(2), ...full])) wins++;
  }
  return wins / SAMPLES;
}
