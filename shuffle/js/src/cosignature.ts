// c2sp.org/tlog-cosignature: a timestamp, then a signature over it and the checkpoint.

import { utf8, type Bytes } from "./bytes.js";
import { parseCheckpointText } from "./proof.js";

/** Whether `signature`, which follows a line's key id, is good for a note's text. */
export type Verify = (signature: Bytes, text: string) => Promise<boolean>;

const TIME_BYTES = 8;
const ED25519_BYTES = 64;
const ML_DSA_44_BYTES = 2420;

export const ed25519Cosigner =
  (key: CryptoKey): Verify =>
  async (signature, text) => {
    if (signature.length !== TIME_BYTES + ED25519_BYTES) return false;
    const time = new DataView(signature.buffer).getBigInt64(0);
    return (
      time >= 0n &&
      crypto.subtle.verify("Ed25519", key, signature.slice(TIME_BYTES), utf8(`cosignature/v1\ntime ${time}\n${text}`))
    );
  };

const withLength = (text: string): number[] => [utf8(text).length, ...utf8(text)];

function u64(n: bigint): Bytes {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, n);
  return bytes;
}

/** An ML-DSA-44 witness signs the subtree from 0 to the checkpoint's size. */
export const mlDsaCosigner =
  (name: string, key: Bytes): Verify =>
  async (signature, text) => {
    if (signature.length !== TIME_BYTES + ML_DSA_44_BYTES) return false;
    const { origin, size, root } = parseCheckpointText(text);
    const time = signature.slice(0, TIME_BYTES);
    const message = [
      ...utf8("subtree/v1\n\0"),
      ...withLength(name),
      ...time,
      ...withLength(origin),
      ...u64(0n),
      ...u64(size),
      ...root,
    ];
    // WebCrypto has no ML-DSA yet. The library is loaded only when such a witness has cosigned.
    const { verify } = await import("./mldsa.js");
    return verify(signature.slice(TIME_BYTES), new Uint8Array(message), key);
  };
