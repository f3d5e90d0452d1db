// A log that signs whatever it is given, built on nothing in the package.

import { createHash, createPrivateKey, createPublicKey, sign } from "node:crypto";
import { ml_dsa44 } from "@noble/post-quantum/ml-dsa.js";

export const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
export const hashHex = (hex) => sha256(Buffer.from(hex, "hex")).toString("hex");
export const textHash = (text) => sha256(text).toString("hex");

/** A repeatable source of whole numbers below n. */
export function seeded(label) {
  let count = 0;
  return (n) => sha256(`${label} ${count++}`).readUIntBE(0, 6) % n;
}

export class Signer {
  constructor(name, type = 1, secret = name) {
    const der = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), sha256(secret)]);
    this.key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
    const typed = Buffer.concat([Buffer.of(type), createPublicKey(this.key).export({ format: "der", type: "spki" }).subarray(-32)]);
    this.id = sha256(`${name}\n`, typed).subarray(0, 4);
    Object.assign(this, { name, type, vkey: `${name}+${this.id.toString("hex")}+${typed.toString("base64")}` });
  }

  line(text) {
    const [time, header] = this.type === 4 ? [Buffer.from("0000000000000007", "hex"), "cosignature/v1\ntime 7\n"] : [Buffer.of(), ""];
    return `— ${this.name} ${Buffer.concat([this.id, time, sign(null, Buffer.from(header + text), this.key)]).toString("base64")}\n`;
  }
}

export class MlDsaWitness {
  constructor(name) {
    const { publicKey, secretKey } = ml_dsa44.keygen(sha256(name));
    const typed = Buffer.concat([Buffer.of(6), publicKey]);
    this.id = sha256(`${name}\n`, typed).subarray(0, 4);
    Object.assign(this, { name, secretKey, vkey: `${name}+${this.id.toString("hex")}+${typed.toString("base64")}` });
  }

  line(text) {
    const [origin, size, root] = text.split("\n");
    const u64 = (n) => Buffer.from(Number(n).toString(16).padStart(16, "0"), "hex");
    const counted = (name) => Buffer.from([name.length, ...Buffer.from(name)]);
    const message = [Buffer.from("subtree/v1\n\0"), counted(this.name), u64(7), counted(origin), u64(0), u64(size), Buffer.from(root, "base64")];
    return `— ${this.name} ${Buffer.concat([this.id, u64(7), ml_dsa44.sign(Buffer.concat(message), this.secretKey)]).toString("base64")}\n`;
  }
}

const split = (n) => 2 ** Math.ceil(Math.log2(n) - 1);

function root(leaves) {
  if (leaves.length === 1) return leaves[0];
  const k = split(leaves.length);
  return sha256(Buffer.of(1), root(leaves.slice(0, k)), root(leaves.slice(k)));
}

function path(leaves, i) {
  if (leaves.length === 1) return [];
  const k = split(leaves.length);
  const [left, right] = [leaves.slice(0, k), leaves.slice(k)];
  return i < k ? [...path(left, i), root(right)] : [...path(right, i - k), root(left)];
}

export class Log {
  records = [];

  constructor(origin = "poker.example/a") {
    this.origin = origin;
    this.signer = new Signer(origin);
    this.trust = `log ${this.signer.vkey}\nquorum none\n`;
  }

  add(record) {
    return this.receipt(this.records.push(record) - 1);
  }

  receipt(index, { signers = [this.signer], edit = (text) => text } = {}) {
    const leaves = this.records.map((record) => sha256(Buffer.of(0), record));
    const text = edit(`${this.origin}\n${leaves.length}\n${root(leaves).toString("base64")}\n`);
    const hashes = path(leaves, index).map((hash) => `${hash.toString("base64")}\n`).join("");
    const signatures = signers.map((signer) => signer.line(text)).join("");
    return { record: this.records[index], proof: `c2sp.org/tlog-proof@v1\nindex ${index}\n${hashes}\n${text}\n${signatures}` };
  }

  /** The records of an honest hand. */
  hand(n, { table = "t", seeds = ["lucky 7", null], game = "standard 1\nlayout holdem", outcome = "played", salt = "" } = {}) {
    const serverSeed = textHash(`seed ${n}${salt}`);
    const prevSeed = textHash(n === 1 ? `cutcard/v1 genesis\n${this.origin}\n${table}\n` : `seed ${n - 1}`);
    const seedHash = hashHex(serverSeed);
    const head = (kind) => `cutcard/v1 ${kind}\ntime 2026-01-01T00:00:00.000Z\ntable ${table}\nhand ${n}\n`;
    const seats = seeds.map((seed) => `seat ${seed ? sha256(Buffer.from(seedHash, "hex"), seed).toString("hex") : "-"}\n`);
    return {
      commit: `${head("commit")}deck ${game}\nseed-hash ${seedHash}\nprev-hash ${hashHex(prevSeed)}\n`,
      deal: `${head("deal")}seed-hash ${seedHash}\n${seats.join("")}`,
      reveal: `${head("reveal")}outcome ${outcome}\nserver-seed ${serverSeed}\nprev-seed ${prevSeed}\n`,
    };
  }

  /** Logs records in the order given, as a hand file. */
  file(records) {
    return Object.fromEntries(Object.entries(records).map(([step, record]) => [step, this.add(record)]));
  }
}
