export interface Pot {
  chips: number;
  /** The seats that can win it. */
  seats: number[];
}

/** The main pot, then a side pot for each greater amount that a live seat has paid. */
export function pots(seats: { paid: number; folded: boolean }[]): Pot[] {
  const levels = [...new Set(seats.filter(({ folded }) => !folded).map(({ paid }) => paid))].sort((a, b) => a - b);
  const upTo = (level = 0): number => seats.reduce((sum, { paid }) => sum + Math.min(paid, level), 0);
  return levels.map((level, i) => ({
    chips: upTo(level) - upTo(levels[i - 1]),
    seats: seats.flatMap(({ paid, folded }, seat) => (!folded && paid >= level ? [seat] : [])),
  }));
}

/** Equal shares. The odd chips go one each to the first winners, who must be in order from the button's left. */
export function split(chips: number, winners: number[]): { seat: number; chips: number }[] {
  const share = Math.floor(chips / winners.length);
  return winners.map((seat, i) => ({ seat, chips: share + (i < chips % winners.length ? 1 : 0) }));
}
