import phe from "phe";

/** The strength of the best five among five to seven cards. More is better, and equal hands are equal. */
export const strength = (cards: string[]): number => -phe.evaluateCards(cards);

/** Such as "two pair". */
export const handName = (cards: string[]): string =>
  phe.rankDescription[phe.handRank(phe.evaluateCards(cards))]!.toLowerCase();

/** The five cards that play. */
export function bestFive(cards: string[]): string[] {
  if (cards.length <= 5) return cards;
  const smaller = cards.map((card) => cards.filter((other) => other !== card));
  return bestFive(smaller.find((rest) => strength(rest) === strength(cards))!);
}
