/**
 * Keeps a safe integer XOR-masked, under a fresh mask at each write.
 * This only hinders memory scanners. Balances belong on the server.
 */
export class MaskedNumber {
  // 64-bit words, because ^ on plain numbers keeps only 32 bits.
  readonly #mask = new BigInt64Array(1);
  #masked = 0n;

  constructor(value = 0) {
    this.value = value;
  }

  get value(): number {
    return Number(this.#masked ^ (this.#mask[0] as bigint));
  }

  set value(value: number) {
    if (!Number.isSafeInteger(value)) throw new RangeError("a masked number must be a safe integer: count in the smallest unit");
    crypto.getRandomValues(this.#mask);
    this.#masked = BigInt(value) ^ (this.#mask[0] as bigint);
  }
}
