// The marks that an editor, a code page or a chat program leaves on signed text. They are looked for only after
// a check has failed, and are never repaired. The Go verifier has the same rules.

import { VerificationError } from "./errors.js";

/** Signed text that fails its check and shows damage. That accuses nobody. */
export class DamagedError extends VerificationError {
  constructor(what: string, mark: string) {
    super(
      `${what} ${mark}, so it was damaged when it was copied or saved; fetch it again, and save it without an editor or a chat program`,
      "undecided",
    );
  }
}

const NOT_ASCII = /[^ -~]/;
// A witness may have any letters in its name.
const NOT_GRAPHIC = /[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/u;

/** Looks at text that should be whole lines of words with single spaces, without any odd character. */
function linesDamage(what: string, text: string, odd = NOT_ASCII): DamagedError | undefined {
  const marks: [found: boolean, string][] = [
    [text.includes("\r"), "has a carriage return"],
    [odd.test(text.replaceAll("\n", "")), "has a changed dash, space or other character"],
    [/^\n|\n\n/.test(text), "has a blank line too many"],
    [/^ | $|\n | \n| {2}/.test(text), "has a space too many"],
    [text !== "" && !text.endsWith("\n"), "has lost its last line feed"],
  ];
  const mark = marks.find(([found]) => found)?.[1];
  return mark === undefined ? undefined : new DamagedError(what, mark);
}

/** The lines before the first blank one, and the text after it. */
export function cutAtBlank(text: string): [head: string, rest?: string] {
  const at = text.indexOf("\n\n");
  return at < 0 ? [text] : [text.slice(0, at + 1), text.slice(at + 2)];
}

export const recordDamage = (record: string): DamagedError | undefined => linesDamage("the record", record);

function checkpointDamage(note: string): DamagedError | undefined {
  const [text, signatures = ""] = cutAtBlank(note);
  const damage = linesDamage("the checkpoint", text) ?? linesDamage("the checkpoint", signatures, NOT_GRAPHIC);
  if (
    damage ||
    signatures
      .split("\n")
      .slice(0, -1)
      .every((line) => line.startsWith("\u2014 "))
  )
    return damage;
  return new DamagedError("the checkpoint", "has a signature line that does not begin with an em dash and a space");
}

/** `isSigned` tells whether a trusted key signed this very note. If so it is undamaged, however malformed. */
export async function receiptDamage(
  record: string,
  proof: string,
  isSigned: (note: string) => Promise<boolean>,
): Promise<DamagedError | undefined> {
  const [head, note] = cutAtBlank(proof);
  const damage = recordDamage(record) ?? linesDamage("the proof", head);
  return damage ?? (note === undefined || (await isSigned(note)) ? undefined : checkpointDamage(note));
}

/** A history may hold any text, so its marks mean nothing alone. It is damaged if one of these is the logged one. */
export function undamagedHistories(history: string): string[] {
  const unix = history.replaceAll("\r\n", "\n");
  const plain = unix.replaceAll("\u00a0", " ").replace(/[\u2013\u2014]/g, "-");
  const trimmed = [history, unix, plain].flatMap((guess) => [guess.replace(/(?<!\n)\n+$/, ""), guess.trim()]);
  return [...new Set(trimmed)].map((guess) => `${guess}\n`);
}
