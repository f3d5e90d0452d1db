declare module "phe" {
  const phe: {
    /** The strength of five to seven cards, from 1 for a royal flush to 7,462. */
    evaluateCards(cards: string[]): number;
    handRank(strength: number): number;
    rankDescription: string[];
  };
  export default phe;
}
