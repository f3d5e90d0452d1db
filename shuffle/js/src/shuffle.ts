import { fromHex, isWellFormed, sha256, toHex, utf8, type Bytes, type Hex } from "./bytes.js";
import { newShoe, type Card, type Deck } from "./cards.js";

export const MAX_SEED_BYTES = 256;
const WORDS_PER_BLOCK = 8;
const WORD_RANGE = 2 ** 32;

export const hashSeed = async (seed: Hex): Promise<Hex> => toHex(await sha256(fromHex(seed)));

/** SHA-256 of a text, to pin it as a step's `context`. */
export const hashText = async (text: string): Promise<Hex> => toHex(await sha256(utf8(text)));

export const genesis = (origin: string, table: string): Promise<Hex> =>
  hashText(`cutcard/v1 genesis\n${origin}\n${table}\n`);

export function seedBytes(seed: string): Bytes {
  const bytes = utf8(seed);
  if (typeof seed !== "string" || !isWellFormed(seed) || bytes.length === 0 || bytes.length > MAX_SEED_BYTES) {
    throw new RangeError(`a player's seed must be 1 to ${MAX_SEED_BYTES} bytes of UTF-8`);
  }
  return bytes;
}

export const seatHash = async (seedHash: Hex, seed: string): Promise<Hex> =>
  toHex(await sha256(fromHex(seedHash), seedBytes(seed)));

/** `seats` has each seat's hash, or null for a seat that gave no seed. */
export async function deckSeed(serverSeed: Hex, prevSeed: Hex, seats: readonly (Hex | null)[]): Promise<Hex> {
  const parts = [fromHex(serverSeed), fromHex(prevSeed)];
  if (seats.some((seat) => seat !== null)) {
    parts.push(await sha256(...seats.map((seat) => (seat === null ? new Uint8Array(32) : fromHex(seat)))));
  }
  return toHex(await sha256(...parts));
}

/** Fisher–Yates, in place. It yields whenever it needs a 32-bit word, so the source may be asynchronous. */
function* fisherYates(cards: Card[]): Generator<undefined, void, number> {
  for (let i = cards.length - 1; i > 0; i--) {
    const limit = WORD_RANGE - (WORD_RANGE % (i + 1));
    let word = yield;
    while (word >= limit) word = yield;
    const j = word % (i + 1);
    [cards[i], cards[j]] = [cards[j] as Card, cards[i] as Card];
  }
}

/** The cards that follow from a deck seed, in dealing order. */
export async function seededShuffle(seed: Hex, deck: Deck = "standard", decks = 1): Promise<Card[]> {
  return shuffleList(seed, newShoe(deck, decks));
}

/** Shuffles two or more items in place, and returns them in dealing order. */
export async function shuffleList(seed: Hex, cards: number[]): Promise<number[]> {
  const key = await crypto.subtle.importKey("raw", fromHex(seed), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const counter = new DataView(new ArrayBuffer(8));
  const shuffle = fisherYates(cards);
  shuffle.next();
  for (let k = 0n; ; k++) {
    counter.setBigUint64(0, k);
    const block = new DataView(await crypto.subtle.sign("HMAC", key, counter));
    for (let word = 0; word < WORDS_PER_BLOCK; word++) {
      if (shuffle.next(block.getUint32(4 * word)).done) return cards.reverse();
    }
  }
}

/** A shoe shuffled on this device, for offline and practice games. Nobody can verify it afterwards. */
export function localShuffle(deck: Deck = "standard", decks = 1): Card[] {
  const cards = newShoe(deck, decks);
  const shuffle = fisherYates(cards);
  shuffle.next();
  for (;;) {
    for (const word of crypto.getRandomValues(new Uint32Array(cards.length))) {
      if (shuffle.next(word).done) return cards.reverse();
    }
  }
}
