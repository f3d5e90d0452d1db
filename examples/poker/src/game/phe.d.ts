declare module "phe" {
  const phe: {
    /** The strength of five to seven cards, from 1 for a royal flush to 7,462. */
    evaluateCards(cards: string[]): number;
    /** From 0 for a straight flush to 8 for a high card. */
    handRank(strength: number): number;
  };
  export default phe;
}
