import { toBase64, utf8 } from "./bytes.js";

/** A hand file or a report's evidence as JSON in ASCII, which no code page or chat program has a reason to change. */
export function evidenceJson(evidence: object): string {
  return JSON.stringify(evidence).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** The address at which the verifier page opens this evidence. It is in the fragment, which browsers send to no server. */
export function verifierLink(page: string, evidence: object): string {
  const base64url = toBase64(utf8(evidenceJson(evidence)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
  return `${page.replace(/#.*/, "")}#evidence=${base64url}`;
}
