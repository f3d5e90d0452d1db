// Starts the engine and connects the page's controls.
import { Address, takeEvidence } from "./address";
import { linkTo } from "./chain";
import { byId, onDrop, onFile, onSubmit } from "./dom";
import { cannotRead, dealSeeds, startEngine } from "./engine";
import { Keyring } from "./keyring";
import { showKeys } from "./keys";
import { messageOf, offline } from "./net";
import { saveOffline } from "./offline";
import { onSeeds } from "./seeds";
import { Session } from "./session";

function connectHandFiles(address: Address): void {
  onFile("hand-file", (file) => {
    address.openFile(file);
  });
  onSubmit(byId("file-form", HTMLFormElement), () => {
    address.openText(byId("hand-text", HTMLTextAreaElement).value);
  });
  onDrop(document.documentElement, ([file, ...more]) => {
    if (more.length > 0) address.show(cannotRead("drop one hand file at a time"));
    else address.openFile(file);
  });
}

function connectWays(): void {
  const ways = document.querySelectorAll<HTMLInputElement>("input[name=way]");
  const choose = (): void => {
    ways.forEach((way) => (byId(way.value, HTMLFormElement).hidden = !way.checked));
  };
  ways.forEach((way) => {
    way.addEventListener("change", choose);
  });
  choose();
}

function connectPublisher(address: Address, keyring: Keyring): void {
  const typed = (id: string): string => byId(id, HTMLInputElement).value.trim();
  onSubmit(byId("link-form", HTMLFormElement), () => {
    address.goTo(linkTo(typed("link-table"), typed("link-hand")));
  });
  byId("save", HTMLButtonElement).addEventListener("click", () => {
    const status = byId("save-status", HTMLElement);
    status.textContent = "";
    saveOffline(keyring).catch((error: unknown) => {
      status.textContent = `The page could not be saved: ${messageOf(error)}. Reload it and try again.`;
    });
  });
}

async function start(): Promise<void> {
  takeEvidence();
  await startEngine();
  const keyring = new Keyring();
  await keyring.open();
  const address = new Address(new Session(keyring));
  showKeys(keyring);
  connectWays();
  connectHandFiles(address);
  onSeeds((seeds) => {
    address.show(dealSeeds(seeds));
  });
  if (!offline) connectPublisher(address, keyring);
  addEventListener("popstate", () => {
    address.follow();
  });
  byId("loading", HTMLElement).hidden = true;
  byId("ready", HTMLElement).hidden = false;
  address.follow();
}

start().catch((error: unknown) => {
  byId("loading", HTMLElement).textContent =
    `The verifier could not start: ${messageOf(error)}. Reload the page, or try a browser that runs WebAssembly.`;
});
