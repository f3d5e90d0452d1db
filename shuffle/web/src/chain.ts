// Hands from the publisher, and the walk back along a table.
import { button, capitalised, counted, el } from "./dom";
import { cannotRead, type Hand, judgeHand, readLimit, type Report, type TrustFile, type Wanted } from "./engine";
import { icon } from "./icons";
import { fetchFile, messageOf } from "./net";
import { wordsFor } from "./words";

const HANDS_A_STEP = 10;

export function linkTo(table: string, hand: string): string {
  return `#${new URLSearchParams({ table, hand }).toString()}`;
}

export async function fetchHand({ table, hand }: Wanted): Promise<Uint8Array | Report> {
  try {
    const file = await fetchFile(`hands/${encodeURIComponent(table)}/${String(hand)}`, readLimit());
    return file ?? cannotRead(`this site has no hand ${String(hand)} of table ${table}; a new hand can take a moment to appear`, "absent");
  } catch (error) {
    return cannotRead(`the request failed: ${messageOf(error)}`, "absent");
  }
}

function outcomeOf(report: Report): string {
  if (report.verdict !== "valid") return wordsFor(report).headline;
  const reason = report.hand?.reason ?? "";
  return { played: "Played", voided: `Voided after the deal: ${reason}`, unused: `Never dealt: ${reason}` }[report.hand?.outcome ?? "played"];
}

function rowView({ table, hand }: Wanted, report: Report): HTMLElement {
  return el(
    "li",
    { class: `${report.verdict} ${report.hand?.outcome ?? ""}` },
    icon(report.verdict),
    el("a", { href: linkTo(table, String(hand)) }, `Hand ${String(hand)}`),
    el("span", {}, outcomeOf(report), report.problem !== undefined && el("small", {}, capitalised(report.problem))),
  );
}

function tally(reports: Report[]): string {
  const count = (outcome: Hand["outcome"]): string => String(reports.filter((report) => report.hand?.outcome === outcome).length);
  return (
    `The chain holds for ${counted(reports.length, "earlier hand")}: ${count("played")} played, ${count("voided")} voided, ` +
    `${count("unused")} never dealt, ${count(undefined)} not revealed.`
  );
}

export function chainView(start: Hand, trust: TrustFile | undefined): HTMLElement {
  const rows = el("ol", { class: "chain" });
  const status = el("p", { role: "status", tabindex: "-1" });
  const linked: Report[] = [];
  let oldest = start;
  let stumble: HTMLElement | undefined;
  let walking = false;

  const walk = async (): Promise<void> => {
    stumble?.remove();
    stumble = undefined;
    for (let taken = 0; taken < HANDS_A_STEP && oldest.number > 1; taken++) {
      const want = { table: oldest.table, hand: oldest.number - 1, next: oldest.link };
      const file = await fetchHand(want);
      const report = "verdict" in file ? file : judgeHand(file, trust, want);
      const row = rows.appendChild(rowView(want, report));
      if (!report.hand || report.verdict === "invalid") {
        stumble = row;
        break;
      }
      linked.push(report);
      oldest = report.hand;
    }
    const ending = stumble ? `It could not be followed to hand ${String(oldest.number - 1)}.` : oldest.number === 1 && "That is the table’s first hand.";
    status.textContent = [linked.length > 0 && tally(linked), ending].filter(Boolean).join(" ");
    more.textContent = stumble ? "Try again" : "Go further back";
    if (oldest.number === 1) {
      status.focus({ preventScroll: true });
      more.remove();
    }
  };
  const more = button("Check the earlier hands", () => {
    if (walking) return;
    walking = true;
    void walk().finally(() => (walking = false));
  });
  return el(
    "section",
    { class: "panel" },
    el("h2", {}, "Earlier hands at this table"),
    el("p", {}, "Each hand builds on the seed of the one before, so the house cannot drop a hand without it showing."),
    rows,
    status,
    more,
  );
}
