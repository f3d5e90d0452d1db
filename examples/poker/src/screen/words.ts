import type { Position } from "../game/replay.js";
import { handName } from "../game/ranking.js";
import type { Scene } from "../player/player.js";

export const chips = (count: number): string => count.toLocaleString("en");

export const plural = (count: number, noun: string): string => `${chips(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A line as people read it: names for seats, and no nonces. */
export const narrate = (text: string, { setup }: Position): string =>
  text
    .replace(/ #[0-9a-f]{32}/g, "")
    .replace(/\bseat (\d)\b/g, (words, seat) => setup.seats[Number(seat)]?.name ?? words);

/** Where the table stands: one sentence, or one for each winner. */
export function headline({ hand, room, choices }: Scene): string[] {
  if (!hand || room.sitters.length === 0) return [room.you ? "Waiting for players" : "Take a seat to start a game"];
  if (hand.outcome && hand.outcome !== "played") return [`Hand ${hand.hand} was given up.`, "Nobody lost a chip."];
  if (hand.report.status === "failed") return ["Your guard has stopped this hand."];
  if (hand.stage === "committed") return ["The deck is locked.", "The players are cutting it…"];
  if (choices.length > 0) return ["Your turn"];

  const { due, seats, setup, board } = hand.position;
  if (due.kind === "action" && due.seat === hand.terms.seat) return ["Your guard is waiting for the cards"];
  if (due.kind === "action") return [`${setup.seats[due.seat]!.name} to act`];
  return seats.flatMap(({ won, shown }, seat) => {
    if (won === 0) return [];
    const how = shown ? ` with ${handName([...shown, ...board])}` : "";
    return [`${setup.seats[seat]!.name} wins ${chips(won)}${how}`];
  });
}
