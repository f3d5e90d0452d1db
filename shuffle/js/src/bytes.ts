export type Bytes = Uint8Array<ArrayBuffer>;

/** 32 bytes as 64 hex digits, in lower case on output. */
export type Hex = string;

const encoder = new TextEncoder();

export const utf8 = (text: string): Bytes => encoder.encode(text);

/** Whether text has a UTF-8 form. TextEncoder would silently replace an unpaired surrogate. */
export const isWellFormed = (text: string): boolean => !/\p{Surrogate}/u.test(text);

export const toHex = (bytes: Bytes): string => bytes.reduce((hex, b) => hex + b.toString(16).padStart(2, "0"), "");

/** Hex as people paste it, in either case and with or without `0x`, in the form that records have. */
export const plainHex = (hex: string): string => hex.trim().toLowerCase().replace(/^0x/, "");

export const isHex = (hex: unknown): hex is Hex => typeof hex === "string" && /^[0-9a-f]{64}$/.test(plainHex(hex));

export function fromHex(hex: Hex): Bytes {
  if (!isHex(hex)) throw new RangeError("a seed or hash must be 64 hex digits");
  const digits = plainHex(hex);
  return new Uint8Array(32).map((_, i) => parseInt(digits.slice(2 * i, 2 * i + 2), 16));
}

export const randomHex = (): Hex => toHex(crypto.getRandomValues(new Uint8Array(32)));

export const toBase64 = (bytes: Bytes): string => btoa(Array.from(bytes, (b) => String.fromCharCode(b)).join(""));

/** Decodes canonical base64 only; atob alone forgives spaces, missing padding and stray bits. */
export function fromBase64(text: string): Bytes | undefined {
  if (text.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(text)) return undefined;
  const binary = atob(text);
  return btoa(binary) === text ? new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i)) : undefined;
}

export async function sha256(...parts: (Bytes | number[])[]): Promise<Bytes> {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return new Uint8Array(await crypto.subtle.digest("SHA-256", joined));
}
