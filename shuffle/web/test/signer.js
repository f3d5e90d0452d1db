// Keys that sign whatever they are given, as a dishonest house would.
import { createHash, generateKeyPairSync, sign } from "node:crypto";

export const sha256 = (...parts) => createHash("sha256").update(Buffer.concat(parts.map((part) => Buffer.from(part)))).digest();

function newKey(name, type) {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const typed = Buffer.concat([Buffer.of(type), publicKey.export({ format: "der", type: "spki" }).subarray(-32)]);
  const id = sha256(`${name}\n`, typed).subarray(0, 4);
  return {
    vkey: `${name}+${id.toString("hex")}+${typed.toString("base64")}`,
    line: (text, prefix = Buffer.of()) => `— ${name} ${Buffer.concat([id, prefix, sign(null, Buffer.from(text), privateKey)]).toString("base64")}\n`,
  };
}

export function newLog(origin) {
  const { vkey, line } = newKey(origin, 1);
  const commit = (table, hand, seedHash, prevHash) => {
    const record =
      `cutcard/v1 commit\ntime 2026-01-01T00:00:00.000Z\ntable ${table}\nhand ${hand}\ndeck standard 1\nlayout holdem\n` +
      `seed-hash ${seedHash.toString("hex")}\nprev-hash ${prevHash.toString("hex")}\n`;
    const head = `${origin}\n1\n${sha256([0], record).toString("base64")}\n`;
    return JSON.stringify({ commit: { record, proof: `c2sp.org/tlog-proof@v1\nindex 0\n\n${head}\n${line(head)}` } });
  };
  return { trust: `log ${vkey}\nquorum none\n`, commit };
}

export function newWitness(name) {
  const { vkey, line } = newKey(name, 4);
  const cosign = ({ record, proof }) => ({
    record,
    proof: proof + line(`cosignature/v1\ntime 1\n${proof.split("\n\n")[1]}\n`, Buffer.of(0, 0, 0, 0, 0, 0, 0, 1)),
  });
  return { vkey, cosign: (file) => Object.fromEntries(Object.entries(file).map(([step, receipt]) => [step, cosign(receipt)])) };
}
