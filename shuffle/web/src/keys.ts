// The panel that shows the key in use, and the warning when it changes.
import { button, byId, capitalised, type Child, el, fill, onDrop, onFile, onSubmit } from "./dom";
import { readLimit, readTrust, type TrustFile } from "./engine";
import type { Keyring } from "./keyring";
import { bytesOf, messageOf, offline } from "./net";

export function keySource(keyring: Keyring): string {
  if (keyring.pinned) return "the key you pinned";
  return offline ? "the key saved in this file" : "key from this site";
}

function provenance({ pinned, accepted, savedFrom }: Keyring): string {
  if (pinned) return `You pinned this trust file on ${pinned.since}.`;
  if (!accepted) return "There is no key yet, so no hand can be judged. Pin the house’s trust file.";
  if (savedFrom !== undefined) return `This trust file was saved with the page on ${accepted.since}, from ${savedFrom}.`;
  return (
    `This trust file came from this site on ${accepted.since}, so it is only the site’s own word. ` +
    "To be sure, get it from somewhere else that you trust, and pin it."
  );
}

function fileView(file: TrustFile): HTMLElement {
  return el("pre", {}, file.text);
}

function currentView(keyring: Keyring, unpin: () => void): Child[] {
  const file = keyring.inUse;
  return [
    el("p", {}, provenance(keyring)),
    file && fileView(file),
    file && el("p", {}, file.witnessed ? "Its witnesses must cosign the log too." : "It asks for no witnesses: the house’s signature is enough."),
    file?.development && el("p", { class: "caution" }, "This names a development key, which proves nothing about a real game."),
    keyring.offerProblem !== undefined && el("p", { class: "caution" }, `The site’s trust file could not be read: ${keyring.offerProblem}.`),
    !keyring.remembers && el("p", {}, "Nothing is remembered here between visits: a pin lasts until you close the page."),
    keyring.pinned && button("Remove my pin", unpin),
  ];
}

function warningView(keyring: Keyring, accept: (file: TrustFile) => void): Child {
  const { rival, inUse, pinned } = keyring;
  if (!rival || !inUse) return undefined;
  const what = rival.logs.join() === inUse.logs.join() ? "trust file" : "key";
  return el(
    "section",
    { class: "key-warning" },
    el("h2", {}, pinned ? `This site’s ${what} is not the one you pinned` : `This site’s ${what} has changed`),
    el("p", {}, "Hands are still checked against the one you had, so newer ones may fail. Accept the change only if the house announced it somewhere that you trust."),
    el("details", {}, el("summary", {}, "Compare them"), el("h3", {}, "In use"), fileView(inUse), el("h3", {}, "Offered now"), fileView(rival)),
    button(pinned ? "Remove my pin and use the site’s" : "Accept the change", () => {
      accept(rival);
    }),
  );
}

export function showKeys(keyring: Keyring): void {
  const status = byId("pin-status", HTMLElement);
  const draw = (): void => {
    fill(byId("key-current", HTMLElement), ...currentView(keyring, unpin));
    fill(byId("key-warning", HTMLElement), warningView(keyring, accept));
  };
  const setPin = (file: TrustFile | undefined): void => {
    keyring.hold("pinned", file);
    status.textContent = file ? "Pinned." : "";
  };
  const unpin = (): void => {
    setPin(undefined);
    byId("key-title", HTMLElement).focus();
  };
  const accept = (file: TrustFile): void => {
    keyring.hold("accepted", file);
    unpin();
  };
  const refuse = (problem: string): void => {
    status.textContent = `Not pinned. ${capitalised(problem)}`;
  };
  const pin = async (blob: Blob): Promise<void> => {
    const file = readTrust(await bytesOf(blob, readLimit()));
    if ("verdict" in file) refuse(file.problem ?? "");
    else setPin(file);
  };
  const tryPin = (blob: Blob): void => {
    pin(blob).catch((error: unknown) => {
      refuse(messageOf(error));
    });
  };
  onFile("pin-file", tryPin);
  onDrop(byId("key-panel", HTMLElement), ([file, ...more]) => {
    byId("pin-details", HTMLDetailsElement).open = true;
    if (more.length > 0) refuse("drop one trust file at a time");
    else tryPin(file);
  });
  onSubmit(byId("pin-form", HTMLFormElement), () => {
    tryPin(new Blob([byId("pin-text", HTMLTextAreaElement).value]));
  });
  keyring.watchers.push(draw);
  draw();
}
