// What a player may have mistyped, or pasted in place of their seed. A slip accuses nobody.

import { isHex, plainHex, type Hex } from "./bytes.js";
import { UnreadableError } from "./errors.js";

/** What a player may have sent, if a keyboard or a clipboard has since made it into `typed`. */
export function nearMisses(typed: string): [seed: string, differsIn: string][] {
  const bare = typed.replace(/^[\p{White_Space}\p{Cf}]+|[\p{White_Space}\p{Cf}]+$/gu, "");
  const padded = [bare, `${bare} `, ` ${bare}`, `${bare}\n`, `${bare}\r\n`];
  const forms = ["NFC", "NFD", "NFKC"].flatMap((form) => [
    typed.normalize(form),
    bare.normalize(form),
    `${bare.normalize(form)} `,
  ]);
  const plain = bare
    .replace(/[\u2018\u2019]/g, "'")
    .replace(/[\u201c\u201d]/g, '"')
    .replace(/[\u2013\u2014]/g, "-");
  return [
    ...padded.map((seed): [string, string] => [seed, "the space at its ends"]),
    ...forms.map((seed): [string, string] => [seed, "its Unicode form"]),
    [plain, "its quotes or dashes"],
  ];
}

/** Throws if `typed` is one of a hand's own values, which are given by name. */
export function refusePasted(typed: string, values: Record<string, (Hex | null | undefined)[]>): void {
  const name = isHex(typed) && Object.keys(values).find((key) => values[key]?.includes(plainHex(typed)));
  if (name)
    throw new UnreadableError(`that is ${name}, not a player's seed; give the seed that you sent before the deal`);
}
