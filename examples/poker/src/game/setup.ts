// Who sits where, the button and the stakes. The commit's context pins this text, and the history begins with it.

export const CHAIRS = 6;

export interface Setup {
  smallBlind: number;
  bigBlind: number;
  button: number;
  /** Those dealt in, clockwise. An index here is a seat of the protocol; a chair is a place on the screen. */
  seats: { name: string; chair: number; chips: number }[];
}

export const toText = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");

/** A name stays within its line, and has no `#` with which to pass for an action. */
export const isName = (name: string): boolean => /^[\p{L}\p{N}][\p{L}\p{M}\p{N} .'’_-]{0,15}$/u.test(name);

export function setupLines({ smallBlind, bigBlind, button, seats }: Setup): string[] {
  return [
    `no-limit hold'em, blinds ${smallBlind} and ${bigBlind}`,
    ...seats.map(({ name, chair, chips }, seat) => `seat ${seat} has ${chips} in chair ${chair}: ${name}`),
    `seat ${button} has the button`,
  ];
}

/** Throws unless the text is exactly what `setupLines` writes for a game that can be played. */
export function parseSetup(text: string): Setup {
  const [, smallBlind, bigBlind] = /blinds (\d{1,9}) and (\d{1,9})$/m.exec(text) ?? [];
  const seats = [...text.matchAll(/^seat \d has (\d{1,12}) in chair (\d): (.*)$/gm)].map(([, chips, chair, name]) => ({
    name: name!,
    chair: Number(chair),
    chips: Number(chips),
  }));
  const button = Number(/^seat (\d) has the button$/m.exec(text)?.[1]);
  const setup = { smallBlind: Number(smallBlind), bigBlind: Number(bigBlind), button, seats };

  const seated = seats.every(
    ({ name, chair, chips }, seat) =>
      isName(name) && chips > 0 && chair < CHAIRS && chair > (seats[seat - 1]?.chair ?? -1),
  );
  const blinds = setup.smallBlind > 0 && setup.smallBlind <= setup.bigBlind;
  if (!seated || !blinds || seats.length < 2 || !seats[button] || toText(setupLines(setup)) !== text) {
    throw new RangeError("The table's setup is not a game of hold'em.");
  }
  return setup;
}
