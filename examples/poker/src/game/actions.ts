// What a player may do, and how the history spells it.

export type Action =
  { verb: "folds" | "checks" | "shows" | "mucks" } | { verb: "calls" | "bets" | "raises to"; chips: number };

/** An action that is open. For a bet or a raise, `min` and `max` bound the seat's total on this street. */
export type Choice =
  { verb: "folds" | "checks" | "shows" | "mucks" } | { verb: "calls" | "bets" | "raises to"; min: number; max: number };

export const spell = (action: Action): string => ("chips" in action ? `${action.verb} ${action.chips}` : action.verb);

/** The one line that the house may write for a player. */
export const timeoutLine = (seat: number): string => `seat ${seat} times out`;

/** Reads a seat's own line, which must end in its client's nonce. Gives nothing unless it is among the choices. */
export function readAction(line: string, seat: number, choices: Choice[]): Action | undefined {
  const [, who, verb, amount] = /^seat (\d) ([a-z ]+?)(?: ([1-9]\d*))? #[0-9a-f]{32}$/.exec(line) ?? [];
  const choice = choices.find((choice) => choice.verb === verb);
  if (!choice || Number(who) !== seat) return undefined;
  if (!("min" in choice)) return amount === undefined ? choice : undefined;
  const chips = Number(amount);
  return chips >= choice.min && chips <= choice.max ? { verb: choice.verb, chips } : undefined;
}

/** Running out of time never gives up a hand that costs nothing to keep. */
export function onTimeout(choices: Choice[]): Action {
  const free = (["checks", "shows"] as const).find((verb) => choices.some((choice) => choice.verb === verb));
  return { verb: free ?? "folds" };
}
