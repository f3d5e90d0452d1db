import phe from "phe";

/** The strength of the best five among five to seven cards. More is better, and equal hands are equal. */
export const strength = (cards: string[]): number => -phe.evaluateCards(cards);

const RANKS = "23456789TJQKA";
const RANK_NAMES = "two three four five six seven eight nine ten jack queen king ace".split(" ");

/** Such as "kings and nines", or "a flush". */
export function handName(cards: string[]): string {
  const ranks = bestFive(cards).map((card) => RANKS.indexOf(card[0]!));
  const times = (rank: number): number => ranks.filter((other) => other === rank).length;
  const [first, second] = [...new Set(ranks)].sort((a, b) => times(b) - times(a) || b - a).map((at) => RANK_NAMES[at]);
  const plural = (name?: string): string => (name === "six" ? "sixes" : `${name}s`);
  // In the library's order.
  return [
    "a straight flush",
    `four ${plural(first)}`,
    "a full house",
    "a flush",
    "a straight",
    `three ${plural(first)}`,
    `${plural(first)} and ${plural(second)}`,
    `a pair of ${plural(first)}`,
    `${first} high`,
  ][phe.handRank(phe.evaluateCards(cards))]!;
}

/** The five cards that play. */
export function bestFive(cards: string[]): string[] {
  if (cards.length <= 5) return cards;
  const smaller = cards.map((card) => cards.filter((other) => other !== card));
  return bestFive(smaller.find((rest) => strength(rest) === strength(cards))!);
}
