// The one hand on show.
import { tableView } from "./cards";
import { chainView, fetchHand, otherLogsView } from "./chain";
import { byId, type Child, download, el, fill } from "./dom";
import { cannotRead, judgeHand, type Player, readLimit, readLink, type Report, type Wanted } from "./engine";
import type { Keyring } from "./keyring";
import { keySource } from "./keys";
import { bytesOf, messageOf, offline } from "./net";
import { limitsView, replayView } from "./replay";
import { playerView, verdictView, warningsView, workingView } from "./result";

interface Evidence {
  file: Uint8Array;
  want?: Wanted;
  player?: Player;
}

export class Session {
  private evidence?: Evidence;
  /** Counts requests, so that a slow answer never replaces a later one. */
  private latest = 0;

  constructor(private readonly keyring: Keyring) {
    keyring.watchers.push(() => {
      this.judge();
    });
  }

  clear(...placeholder: Child[]): number {
    this.evidence = undefined;
    fill(byId("result", HTMLElement), ...placeholder);
    return ++this.latest;
  }

  /** Shows a report that no trust file bears on. */
  show(report: Report): void {
    this.clear(verdictView(report, ""), tableView(report), workingView(report, undefined));
    this.focus();
  }

  openFile(blob: Blob): Promise<void> {
    return this.load(bytesOf(blob, readLimit()).catch((error: unknown) => cannotRead(messageOf(error))));
  }

  /** With `chain`, it also checks that the next hand builds on this one. */
  async openLink(link: URLSearchParams): Promise<void> {
    const want = readLink(link);
    if ("verdict" in want) this.show(want);
    else if (offline) this.show(cannotRead("this saved copy never uses the network", "absent"));
    else await this.load(link.has("chain") ? this.fetchWithNext(want) : fetchHand(want), want);
  }

  /** Judges the hand on show afresh, with the key and the seed as they now are. */
  private judge(): void {
    const { evidence, keyring } = this;
    if (!evidence) return;
    const report = judgeHand(evidence.file, keyring, evidence.want, evidence.player);
    const { hand } = report;
    const name = hand ? `hand-${hand.table}-${String(hand.number)}.json` : "hand.json";
    fill(
      byId("result", HTMLElement),
      evidence.want?.log === "" && otherLogsView(evidence.want, hand, keyring),
      verdictView(report, keySource(keyring)),
      warningsView(report),
      hand?.faceDown ? replayView(report) : tableView(report),
      limitsView(report),
      playerView(report, evidence.player, (player) => {
        evidence.player = player;
        this.judge();
        this.focus();
      }),
      workingView(report, () => {
        download(name, evidence.file.slice());
      }),
      hand && hand.number > 1 && !offline && chainView(hand, keyring),
    );
  }

  private async fetchWithNext(want: Wanted): Promise<Uint8Array | Report> {
    const next = { ...want, hand: want.hand + 1 };
    const file = await fetchHand(next);
    if ("verdict" in file) return file;
    const report = judgeHand(file, this.keyring, next);
    if (!report.hand) return report;
    return fetchHand(Object.assign(want, { log: report.hand.link.origin, next: report.hand.link }));
  }

  private async load(pending: Promise<Uint8Array | Report>, want?: Wanted): Promise<void> {
    const request = this.clear(el("p", { class: "waiting", role: "status" }, "Reading the hand…"));
    // The site is asked for every hand, so that it learns nothing of the verdict.
    const refreshed = this.keyring.refresh();
    const file = await pending;
    if (!("verdict" in file) && !judgeHand(file, this.keyring).hand) await refreshed; // a new key may explain it
    if (request !== this.latest) return;
    if ("verdict" in file) {
      this.show(file);
      return;
    }
    this.evidence = { file, want };
    this.judge();
    this.focus();
  }

  private focus(): void {
    byId("verdict", HTMLElement).focus({ preventScroll: true });
    scrollTo(0, 0); // a warning about the key stands above the verdict
  }
}
