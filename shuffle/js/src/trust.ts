// Trust files: c2sp.org/tlog-policy.

import { fromBase64, isHex, sha256, toHex, utf8, type Bytes } from "./bytes.js";
import { ed25519Cosigner, mlDsaCosigner, type Verify } from "./cosignature.js";
import { UnreadableError } from "./errors.js";
import { isOrigin } from "./proof.js";

export interface Key {
  name: string;
  id: string;
  verify: Verify;
}

/** Whether the witnesses that cosigned are enough. */
type Quorum = (cosigned: ReadonlySet<Key>) => boolean;

export interface Trust {
  logs: Key[];
  witnesses: Key[];
  quorum: Quorum;
}

const MAX_TRUST_LENGTH = 256 * 1024;
const LOG_KEY = 1;
const WITNESS_KEY = 4;
const ML_DSA_44_KEY = 6;
const KEY_BYTES: Record<number, number> = { [LOG_KEY]: 32, [WITNESS_KEY]: 32, [ML_DSA_44_KEY]: 1312 };

export const isDevelopment = (origin: string): boolean => origin.startsWith("dev.cutcard.invalid/");

/** The log that a guard holds its table to. */
export function chooseOrigin({ logs }: Trust, wanted?: string): string {
  const [origin, ...others] = new Set(logs.map(({ name }) => name).filter((name) => name === (wanted ?? name)));
  if (!origin || others.length > 0) throw new RangeError("origin must name one of the trust file's logs");
  return origin;
}

function need(holds: unknown, otherwise: string): asserts holds {
  if (!holds) throw new UnreadableError(otherwise);
}

const keyId = async (name: string, type: number, raw: Bytes): Promise<string> =>
  toHex(await sha256(utf8(`${name}\n`), [type], raw)).slice(0, 8);

class Policy {
  readonly logs: Key[] = [];
  readonly witnesses: Key[] = [];
  quorum?: Quorum;
  readonly #named = new Map<string, Quorum>([["none", () => true]]);
  readonly #grouped = new Set<string>(["none"]);
  readonly #keys = new Set<string>();

  async add([keyword, first = "", ...rest]: string[]): Promise<void> {
    if (keyword === "log" && rest.length <= 1) {
      const key = await this.#key(first, [LOG_KEY]);
      need(isOrigin(key.name), "a log's name is up to 128 printable ASCII characters");
      this.logs.push(key);
    } else if (keyword === "witness" && rest.length <= 2) {
      // Some witnesses publish a plain Ed25519 vkey. They cosign under the id of type 4 all the same.
      const key = await this.#key(rest[0] ?? "", [WITNESS_KEY, LOG_KEY, ML_DSA_44_KEY]);
      this.witnesses.push(key);
      this.#define(first, (cosigned) => cosigned.has(key));
    } else if (keyword === "group") {
      this.#define(first, this.#group(rest));
    } else {
      need(keyword === "quorum" && rest.length === 0, "expected a log, witness, group or quorum line");
      need(!this.quorum, "there is a quorum already");
      this.quorum = this.#find(first);
    }
  }

  /** The first of the `types` allowed is the one under which an Ed25519 key signs. */
  async #key(vkey: string, types: [number, ...number[]]): Promise<Key> {
    need(
      !isHex(vkey),
      "this is a bare key in hex, as in a Sigsum policy: a trust file has vkeys, name+id+key, so ask the key's owner for theirs",
    );
    const [, name = "", id = "", base64 = ""] = /^([^\p{White_Space}+]+)\+([0-9a-fA-F]{8})\+(.+)$/u.exec(vkey) ?? [];
    const [type = 0, ...bytes] = fromBase64(base64) ?? [];
    const raw = new Uint8Array(bytes);
    need(
      types.includes(type) && raw.length === KEY_BYTES[type],
      "expected a vkey, name+id+key, of Ed25519 or for a witness of ML-DSA-44",
    );
    need(id.toLowerCase() === (await keyId(name, type, raw)), "the key does not match its id: copy it again");
    need(!this.#keys.has(toHex(raw)), "this key is listed twice");
    this.#keys.add(toHex(raw));
    if (type === ML_DSA_44_KEY) return { name, id: id.toLowerCase(), verify: mlDsaCosigner(name, raw) };
    const key = await crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"]);
    const signs: Verify = (signature, text) => crypto.subtle.verify("Ed25519", key, signature, utf8(text));
    return { name, id: await keyId(name, types[0], raw), verify: types[0] === LOG_KEY ? signs : ed25519Cosigner(key) };
  }

  #group([threshold = "", ...names]: string[]): Quorum {
    const members = names.map((name) => {
      need(!this.#grouped.has(name), `${JSON.stringify(name)} cannot join a group here: each name joins one, once`);
      this.#grouped.add(name);
      return this.#find(name);
    });
    const k =
      threshold === "all" ? members.length : threshold === "any" ? 1 : /^\d+$/.test(threshold) ? Number(threshold) : 0;
    need(k >= 1 && k <= members.length, "a group needs all, any or a number, then at least that many members");
    return (cosigned) => members.filter((member) => member(cosigned)).length >= k;
  }

  #define(name: string, quorum: Quorum): void {
    need(!this.#named.has(name), `the name ${JSON.stringify(name)} is taken`);
    this.#named.set(name, quorum);
  }

  #find(name: string): Quorum {
    const quorum = this.#named.get(name);
    need(quorum, `no earlier line defines ${JSON.stringify(name)}`);
    return quorum;
  }
}

export async function parseTrust(text: string): Promise<Trust> {
  need(typeof text === "string", "give the trust file as text");
  need(text.length <= MAX_TRUST_LENGTH, "the trust file is over 256 KiB");
  const policy = new Policy();
  for (const [i, line] of text
    .replace(/^\uFEFF/, "")
    .split(/\r?\n/)
    .entries()) {
    const words = line.match(/[^ \t]+/g);
    try {
      need(
        !/[^\t -~\x80-\uFFFF]/.test(line),
        "it has a control character: save the file as UTF-8 text, with line feeds",
      );
      if (words && !words[0].startsWith("#")) await policy.add(words);
    } catch (error) {
      throw error instanceof UnreadableError
        ? new UnreadableError(`trust file, line ${i + 1}: ${error.message}`)
        : error;
    }
  }
  const { logs, witnesses, quorum } = policy;
  need(logs.length > 0, 'the trust file names no log: add "log <vkey>"');
  need(quorum, 'the trust file has no quorum: add "quorum none" if you require no witness');
  return { logs, witnesses, quorum };
}
