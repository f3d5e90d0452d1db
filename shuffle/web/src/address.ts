// Keeps the address bar, and Back, in step with the hand on show.
import { cannotRead, type Report } from "./engine";
import type { Session } from "./session";

/** What the tab remembers of a hand that no address names. */
type Kept = { evidence?: string; file?: Blob } | null;

const withoutFragment = (): string => location.href.replace(/#.*/s, "");
const folderOf = (url: URL): string => url.origin + url.pathname.replace(/index\.html$/, "");
const paramsOf = (fragment: string): URLSearchParams => new URLSearchParams(fragment.slice(1));

/** Evidence has the player's cards, so it must not stay in an address that they might share. */
export function takeEvidence(): void {
  const evidence = paramsOf(location.hash).get("evidence");
  if (evidence !== null) history.replaceState({ evidence }, "", withoutFragment());
}

function decoded(base64url: string): Blob | undefined {
  try {
    const bytes = atob(base64url.replaceAll("-", "+").replaceAll("_", "/"));
    return new Blob([Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))]);
  } catch {
    return undefined;
  }
}

function parsedLink(text: string): URL | undefined {
  try {
    return /^\s*https?:\/\/\S*\s*$/.test(text) ? new URL(text) : undefined;
  } catch {
    return undefined;
  }
}

export class Address {
  constructor(private readonly session: Session) {}

  /** Shows what the present entry of the tab's history stands for. */
  follow(): void {
    takeEvidence();
    const link = paramsOf(location.hash);
    const kept = history.state as Kept;
    const file = kept?.evidence === undefined ? kept?.file : decoded(kept.evidence);
    if (link.has("table") || link.has("hand")) void this.session.openLink(link);
    else if (file) void this.session.openFile(file);
    else if (kept) this.session.show(cannotRead("the link was cut short or changed; follow it again from the game"));
    else this.session.clear();
  }

  goTo(fragment: string): void {
    if (fragment !== location.hash) history.pushState(null, "", fragment);
    this.follow();
  }

  openFile(file: Blob): void {
    this.leave({ file });
    void this.session.openFile(file);
  }

  /** Takes a hand file, or a link. One that carries its evidence needs no site, so it may be any site's. */
  openText(text: string): void {
    const link = parsedLink(text);
    if (!link) this.openFile(new Blob([text]));
    else if (paramsOf(link.hash).has("evidence")) this.goTo(link.hash);
    else if (folderOf(link) !== folderOf(new URL(location.href))) {
      this.show(cannotRead("this page loads nothing from other addresses; open that link, save its hand file and choose it here", "absent"));
    } else if (link.hash === "") this.show(cannotRead("that is this page’s own address, and names no hand", "absent"));
    else this.goTo(link.hash);
  }

  show(report: Report): void {
    this.leave(null);
    this.session.show(report);
  }

  /** The address must not name one hand while the page shows another. */
  private leave(kept: Kept): void {
    if (location.hash === "" && history.state === null) history.replaceState(kept, "");
    else history.pushState(kept, "", withoutFragment());
  }
}
