/** A request that was heard and turned down. Sending it again will not help. The message is for the player. */
export class Refusal extends Error {
  override name = "Refusal";
}

export function demand(holds: unknown, otherwise: string): asserts holds {
  if (!holds) throw new Refusal(otherwise);
}
