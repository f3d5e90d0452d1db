// All that is done with a ticket's secrets.

import {
  AEAD_AES_128_GCM,
  CipherSuite,
  DecapError,
  KDF_HKDF_SHA256,
  KEM_DHKEM_X25519_HKDF_SHA256,
  OpenError,
} from "hpke";
import { fromBase64, fromHex, randomHex, toBase64, toHex, utf8, type Bytes, type Hex } from "../bytes.js";
import { check, UnreadableError, VerificationError } from "../errors.js";
import { pledgeOf, run, type Opening, type Ticket } from "../facedown/deck.js";

/** What a seat needs to play a hand. */
export interface Keys extends Ticket {
  privateKey: Hex;
  /** Makes the nonces of the player's actions. */
  actionKey: Hex;
}

const suite = new CipherSuite(KEM_DHKEM_X25519_HKDF_SHA256, KDF_HKDF_SHA256, AEAD_AES_128_GCM);
const KEY_BYTES = 32;
const CARD_BYTES = 2 + 2 + 32;
const NONCE_BYTES = 16;
const IV_BYTES = 12;

/** The seed becomes public, so each secret is drawn on its own. */
export async function newTicket(): Promise<Keys & { seed: Hex }> {
  const seed = randomHex();
  const pair = await suite.GenerateKeyPair(true);
  return {
    pledge: await pledgeOf(seed),
    key: toHex((await suite.SerializePublicKey(pair.publicKey)) as Bytes),
    privateKey: toHex((await suite.SerializePrivateKey(pair.privateKey)) as Bytes),
    actionKey: randomHex(),
    seed,
  };
}

/** Decrypts a step's envelope. Whether its openings hold is still to be checked. */
export async function openEnvelope(keys: Keys, stepId: Hex, envelope: unknown): Promise<Opening[]> {
  const sealed = typeof envelope === "string" ? fromBase64(envelope) : undefined;
  check(sealed && sealed.length > KEY_BYTES, "the envelope is malformed");
  const pair = {
    privateKey: await suite.DeserializePrivateKey(fromHex(keys.privateKey)),
    publicKey: await suite.DeserializePublicKey(fromHex(keys.key)),
  };
  const info = new Uint8Array([...utf8("cutcard/v2 cards"), ...fromHex(stepId)]);
  const plain = await suite
    .Open(pair, sealed.slice(0, KEY_BYTES), sealed.slice(KEY_BYTES), { info })
    .catch((error: unknown) => {
      // Any other error is this device's, and says nothing about the house.
      throw error instanceof OpenError || error instanceof DecapError
        ? new VerificationError("the envelope does not open")
        : error;
    });
  check(plain.length % CARD_BYTES === 0, "the envelope does not hold whole cards");
  return run(0, plain.length / CARD_BYTES).map((i) => {
    const card = plain.slice(i * CARD_BYTES, (i + 1) * CARD_BYTES);
    const numbers = new DataView(card.buffer);
    return { position: numbers.getUint16(0), piece: numbers.getUint16(2), salt: toHex(card.slice(4)) };
  });
}

/**
 * An action's line. Its nonce is a MAC of the hand, the history so far and the words. So the house cannot foresee it,
 * a second click makes the same line, and each of the player's devices can tell a line that was invented or moved.
 */
export async function actionLine({ actionKey }: Keys, commitId: Hex, historyHash: Hex, words: string): Promise<string> {
  const key = await crypto.subtle.importKey("raw", fromHex(actionKey), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const mac = await crypto.subtle.sign("HMAC", key, utf8(`${commitId} ${historyHash} ${words}`));
  return `${words} #${toHex(new Uint8Array(mac, 0, NONCE_BYTES))}`;
}

const aesKey = (key: Hex): Promise<CryptoKey> =>
  crypto.subtle.importKey("raw", fromHex(key), "AES-GCM", false, ["encrypt", "decrypt"]);

/** AES-256-GCM, as the IV and then the ciphertext, in base64. `label` is authenticated with it. */
export async function encrypt(key: Hex, label: string, text: string): Promise<string> {
  const iv = crypto.getRandomValues(new Uint8Array(IV_BYTES));
  const sealed = await crypto.subtle.encrypt(
    { name: "AES-GCM", iv, additionalData: utf8(label) },
    await aesKey(key),
    utf8(text),
  );
  return toBase64(new Uint8Array([...iv, ...new Uint8Array(sealed)]));
}

export async function decrypt(key: Hex, label: string, base64: string): Promise<string> {
  const sealed = fromBase64(base64.replace(/\s/g, "")) ?? new Uint8Array();
  const params = { name: "AES-GCM", iv: sealed.slice(0, IV_BYTES), additionalData: utf8(label) };
  const plain = await crypto.subtle
    .decrypt(params, await aesKey(key), sealed.slice(IV_BYTES))
    .catch((cause: unknown) => {
      throw new UnreadableError(
        "the secrets do not open: the key is another, or they are damaged or of another table",
        { cause },
      );
    });
  return new TextDecoder().decode(plain);
}
