/** Input that cannot be read at all. It says nothing about the house. */
export class UnreadableError extends Error {
  override name = "UnreadableError";
}

/** Evidence that does not prove what it should. */
export class VerificationError extends Error {
  override name = "VerificationError";

  constructor(
    message: string,
    /** `undecided` is neither a pass nor an accusation. */
    readonly verdict: "invalid" | "undecided" = "invalid",
  ) {
    super(message);
  }
}

export function check(holds: unknown, otherwise: string): asserts holds {
  if (!holds) throw new VerificationError(otherwise);
}

/** Runs a check, and returns why it does not hold. Any other error is this device's own, and is thrown on. */
export async function whyNot(run: () => unknown): Promise<string | undefined> {
  try {
    await run();
    return undefined;
  } catch (error) {
    if (error instanceof VerificationError || error instanceof UnreadableError) return error.message;
    throw error;
  }
}

export function checkRange(name: string, value: number, min: number, max: number): void {
  if (!Number.isInteger(value) || value < min || value > max) {
    throw new RangeError(`${name} must be a whole number from ${min} to ${max}, not ${value}`);
  }
}
