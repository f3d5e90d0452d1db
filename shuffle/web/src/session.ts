// The one hand on show.
import { tableView } from "./cards";
import { chainView, fetchHand } from "./chain";
import { byId, type Child, download, el, fill } from "./dom";
import { cannotRead, judgeHand, type Player, readLimit, readLink, type Report, type Wanted } from "./engine";
import type { Keyring } from "./keyring";
import { keySource } from "./keys";
import { bytesOf, messageOf, offline } from "./net";
import { playerView, verdictView, workingView } from "./result";

interface Evidence {
  file: Uint8Array;
  want?: Wanted;
  player?: Player;
}

export class Session {
  private evidence?: Evidence;
  /** Counts requests, so that a slow answer never replaces a later one. */
  private latest = 0;

  constructor(private readonly keyring: Keyring) {}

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

  async openLink(table: string, hand: string): Promise<void> {
    const want = readLink(table, hand);
    if ("verdict" in want) this.show(want);
    else if (offline) this.show(cannotRead("this saved copy never uses the network", "absent"));
    else await this.load(fetchHand(want), want);
  }

  /** Judges the hand on show afresh, with the key and the seed as they now are. */
  judge(): void {
    const { evidence, keyring } = this;
    if (!evidence) return;
    const report = judgeHand(evidence.file, keyring.inUse, evidence.want, evidence.player);
    const { hand } = report;
    const name = hand ? `hand-${hand.table}-${String(hand.number)}.json` : "hand.json";
    fill(
      byId("result", HTMLElement),
      verdictView(report, keySource(keyring)),
      tableView(report),
      playerView(report, evidence.player, (player) => {
        evidence.player = player;
        this.judge();
        this.focus();
      }),
      workingView(report, () => {
        download(name, evidence.file.slice());
      }),
      hand && hand.number > 1 && !offline && chainView(hand, keyring.inUse),
    );
  }

  private async load(pending: Promise<Uint8Array | Report>, want?: Wanted): Promise<void> {
    const request = this.clear(el("p", { class: "waiting", role: "status" }, "Reading the hand…"));
    const file = await pending;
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
