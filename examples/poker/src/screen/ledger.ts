import type { SeatGuard, SeatReport } from "cutcard/seat";

/** A copy of the guard's reports. The screen is drawn from this, since reading them all again would hold up play. */
export class Ledger {
  tally: Awaited<ReturnType<SeatGuard["tally"]>> = { hands: 0, findings: {} };
  readonly #reports = new Map<number, SeatReport>();

  constructor(readonly verifier: string) {}

  /** Newest first. */
  get reports(): SeatReport[] {
    return [...this.#reports.values()].sort((a, b) => b.hand - a.hand);
  }

  /** Says whether the hand is new, or has other findings than before. */
  take(report: SeatReport): boolean {
    const before = this.#reports.get(report.hand);
    this.#reports.set(report.hand, report);
    return JSON.stringify(before?.findings) !== JSON.stringify(report.findings);
  }
}
