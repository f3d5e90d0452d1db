// Starts the engine and connects the page's controls.
import { linkTo } from "./chain";
import { byId, onFile, onSubmit } from "./dom";
import { cannotRead, dealSeeds, startEngine } from "./engine";
import { Keyring } from "./keyring";
import { showKeys } from "./keys";
import { messageOf, offline } from "./net";
import { saveOffline } from "./offline";
import { onSeeds } from "./seeds";
import { Session } from "./session";

function followLink(session: Session): void {
  const link = new URLSearchParams(location.hash.slice(1));
  if (link.has("table") || link.has("hand")) void session.openLink(link.get("table") ?? "", link.get("hand") ?? "");
  else session.clear();
}

function goTo(hash: string, session: Session): void {
  if (hash !== location.hash) history.pushState(null, "", hash);
  followLink(session);
}

/** The address must not name one hand while the page shows another. */
function leaveLink(): void {
  if (location.hash !== "") history.pushState(null, "", location.href.split("#")[0]);
}

function connectHandFiles(session: Session): void {
  const open = (blob: Blob): void => {
    leaveLink();
    void session.openFile(blob);
  };
  const openText = (text: string): void => {
    const address = /^\s*(https?:\/\/[^#\s]*)(#\S*)?\s*$/.exec(text);
    if (!address) open(new Blob([text]));
    else if (address[2] && address[1]?.replace(/index\.html$/, "") === new URL(".", location.href).href) goTo(address[2], session);
    else {
      leaveLink();
      session.show(cannotRead("this page loads nothing from other addresses; open that link, save its hand file and choose it here", "absent"));
    }
  };
  const box = byId("hand-text", HTMLTextAreaElement);
  onFile("hand-file", open);
  onSubmit(byId("file-form", HTMLFormElement), () => {
    openText(box.value);
  });
  addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    const files = Array.from(event.dataTransfer?.files ?? []);
    if (!files[0]) return;
    event.preventDefault();
    if (files.length === 1) open(files[0]);
    else {
      leaveLink();
      session.show(cannotRead("drop one hand file at a time"));
    }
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

function connectPublisher(session: Session, keyring: Keyring): void {
  const typed = (id: string): string => byId(id, HTMLInputElement).value.trim();
  onSubmit(byId("link-form", HTMLFormElement), () => {
    goTo(linkTo(typed("link-table"), typed("link-hand")), session);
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
  await startEngine();
  const keyring = new Keyring();
  await keyring.open();
  const session = new Session(keyring);
  showKeys(keyring, () => {
    session.judge();
  });
  connectWays();
  connectHandFiles(session);
  onSeeds((seeds) => {
    leaveLink();
    session.show(dealSeeds(seeds));
  });
  if (!offline) connectPublisher(session, keyring);
  addEventListener("hashchange", () => {
    followLink(session);
  });
  byId("loading", HTMLElement).hidden = true;
  byId("ready", HTMLElement).hidden = false;
  followLink(session);
}

start().catch((error: unknown) => {
  byId("loading", HTMLElement).textContent =
    `The verifier could not start: ${messageOf(error)}. Reload the page, or try a browser that runs WebAssembly.`;
});
