// A house that deals face down and signs whatever it is told to, built on node:crypto and on nothing in the package.

import { createHmac } from "node:crypto";
import { AEAD_AES_128_GCM, CipherSuite, KDF_HKDF_SHA256, KEM_DHKEM_X25519_HKDF_SHA256 } from "hpke";
import { sha256, textHash } from "./log.js";

const suite = new CipherSuite(KEM_DHKEM_X25519_HKDF_SHA256, KDF_HKDF_SHA256, AEAD_AES_128_GCM);
const hmac = (key, ...parts) => createHmac("sha256", key).update(Buffer.concat(parts.map((part) => Buffer.from(part)))).digest();
const u16 = (n) => Buffer.of(n >> 8, n & 255);
const hex = (text) => Buffer.from(text, "hex");
const range = (first, count) => Array.from({ length: count }, (_, i) => first + i);
const NAMES = [..."cdhs"].flatMap((suit) => [..."23456789TJQKA"].map((rank) => rank + suit));

export const idOf = (record) => sha256(Buffer.of(0), record).toString("hex");

/** A word is rejected about once in a million shuffles, which this leaves out. */
function shuffle(seed) {
  const words = Buffer.concat(range(0, 7).map((k) => hmac(seed, Buffer.of(0, 0, 0, 0, 0, 0, 0, k))));
  const list = range(0, 52);
  for (let i = 51; i > 0; i--) {
    const j = words.readUInt32BE(4 * (51 - i)) % (i + 1);
    [list[i], list[j]] = [list[j], list[i]];
  }
  return list.reverse();
}

export class Hand {
  steps = [];
  lines = [];

  /** `edit` changes the commit's record before it is logged. */
  constructor(log, number, seats, { before, setup = "stakes 1/2", edit = (record) => record } = {}) {
    Object.assign(this, { log, number, seats, setup });
    const seed = sha256(`deck ${log.records.length}`);
    this.order = shuffle(hmac(seed, "cutcard/v2 order"));
    this.salts = range(0, 52).map((slot) => hmac(seed, "cutcard/v2 salt", u16(slot)));
    const slotLocks = this.order.map((piece, slot) => sha256("cutcard/v2 slot", this.salts[slot], u16(piece)));
    const pieceLocks = range(0, 52).map((piece) => this.order.indexOf(piece)).map((slot) => sha256("cutcard/v2 piece", this.salts[slot], u16(slot)));
    const locks = Buffer.concat([...slotLocks, ...pieceLocks]);
    this.locks = locks.toString("base64");
    this.after = number === 1 ? "" : (before?.link ?? `after 0 ${textHash("earlier")}\n`);
    const tickets = seats.map(({ pledge = "-", key = "-" }) => `seat ${pledge} ${key}\n`).join("");
    this.commit = this.#log("commit", `deck standard 1\nlayout flop 2\nlocks ${textHash(locks)}\n${tickets}context ${textHash(setup)}\n`, edit);
    this.link = this.after;
  }

  get history() {
    return this.lines.map((line) => `${line}\n`).join("");
  }

  #log(kind, body, edit = (record) => record) {
    const record = edit(`cutcard/v2 ${kind}\ntime 2026-01-01T00:00:00.000Z\ntable t\nhand ${this.number}\n${this.after}${body}`);
    this.after = `after ${this.log.records.length} ${idOf(record)}\n`;
    return this.log.add(record);
  }

  open(position) {
    const slot = this.cut[position];
    return { position, piece: this.order[slot], salt: this.salts[slot].toString("hex"), card: NAMES[this.order[slot]] };
  }

  async seal(key, record, openings) {
    const plain = Buffer.concat(openings.flatMap(({ position, piece, salt }) => [u16(position), u16(piece), hex(salt)]));
    const info = Buffer.concat([Buffer.from("cutcard/v2 cards"), hex(idOf(record))]);
    const { encapsulatedSecret, ciphertext } = await suite.Seal(await suite.DeserializePublicKey(hex(key)), plain, { info });
    return Buffer.concat([encapsulatedSecret, ciphertext]).toString("base64");
  }

  async deal(seeds, edit) {
    this.cut = shuffle(sha256("cutcard/v2 cut", hex(idOf(this.commit.record)), ...seeds.filter(Boolean).map(hex)));
    const receipt = this.#log("deal", seeds.map((seed) => `seed ${seed ?? "-"}\n`).join(""), edit);
    this.top = 2 * this.seats.length;
    const seal = ({ key }, seat) => key && this.seal(key, receipt.record, [this.open(2 * seat), this.open(2 * seat + 1)]);
    this.steps.push({ receipt, envelopes: await Promise.all(this.seats.map(seal)) });
  }

  #draw(move, first, count, edit) {
    const receipt = this.#log("draw", `draw ${this.steps.length}\n${move} ${first} ${count}\ncontext ${textHash(this.history)}\n`, edit);
    return this.steps[this.steps.push({ receipt, cards: range(first, count).map((position) => this.open(position)) }) - 1];
  }

  up(count, edit) {
    return this.#draw("up", (this.top += count) - count, count, edit);
  }

  show(seat, edit) {
    return this.#draw("show", 2 * seat, 2, edit);
  }

  close(outcome = "played", edit = undefined) {
    this.steps.push({ receipt: this.#log("close", `outcome ${outcome}\ncontext ${textHash(this.history)}\n`, edit) });
  }

  /** What a seat is sent. A step that is `hidden` is left out. */
  feed(seat) {
    const steps = this.steps.filter(({ hidden }) => !hidden).map(({ receipt, cards, envelopes }) => ({ receipt, cards, envelope: envelopes?.[seat] }));
    return { commit: this.commit, locks: this.locks, steps, history: this.history };
  }

  /** What a publisher serves. */
  records() {
    return { commit: this.commit, steps: this.steps.map(({ receipt }) => receipt.record), proof: this.steps.at(-1)?.receipt.proof };
  }

  file() {
    return { ...this.records(), locks: this.locks, cards: this.steps.flatMap(({ cards = [] }) => cards), history: this.history };
  }
}

/** A small game. Each seat acts, then comes the flop; each acts again, then comes the river; seat 0 shows, and wins. */
export function rules({ terms, history, moves }) {
  const acts = history.slice(0, 2 * terms.seats);
  if (!acts.every((line, i) => new RegExp(`^seat ${i % terms.seats} (times out|\\w+ #[0-9a-f]{32})$`).test(line))) throw new Error("out of turn");
  const streets = [{ move: "up", count: 3 }, { move: "up", count: 1 }, { move: "show", position: 0, count: 2 }];
  const due = streets.slice(moves.length, [0, 1, 3][Math.floor(acts.length / terms.seats)]);
  const payout = history[2 * terms.seats];
  if (payout && payout !== "seat 0 wins") return { foul: { code: "wrong-payout", message: "The pot was seat 0's." } };
  return { due, over: payout !== undefined };
}
