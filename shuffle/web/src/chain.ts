// Hands from the publisher, and the walk back along a table.
import { button, capitalised, type Child, counted, el } from "./dom";
import { cannotRead, type Hand, judgeHand, readLimit, type Report, type Wanted } from "./engine";
import { icon } from "./icons";
import type { Keyring } from "./keyring";
import { fetchFile, messageOf } from "./net";
import { wordsFor } from "./words";

const HANDS_A_STEP = 10;

export function linkTo(table: string, hand: string, log?: string): string {
  return `#${new URLSearchParams({ ...(log && { log }), table, hand }).toString()}`;
}

/** Tables start again in a new log, so a link that names none keeps its meaning only if it means the oldest. */
export async function fetchHand({ log, table, hand }: Wanted): Promise<Uint8Array | Report> {
  const query = log === "" ? "oldest" : new URLSearchParams({ log }).toString();
  try {
    const file = await fetchFile(`hands/${encodeURIComponent(table)}/${String(hand)}?${query}`, readLimit());
    return file ?? cannotRead(`this site has no hand ${String(hand)} of table ${table}; a new hand can take a moment to appear`, "absent");
  } catch (error) {
    return cannotRead(`the request failed: ${messageOf(error)}`, "absent");
  }
}

/** Says so when a link that names no log could mean another hand than the one on show. */
export function otherLogsView({ table, hand }: Wanted, shown: Hand | undefined, { inUse, offered }: Keyring): Child {
  const origins = new Set([inUse, offered].flatMap((file) => file?.logs ?? []).map((key) => key.replace(/\+.*/, "")));
  if (origins.size < 2) return undefined;
  origins.delete(shown?.link.origin ?? "");
  return el(
    "section",
    { id: "other-logs", class: "key-warning" },
    el("h2", {}, "Is this your hand?"),
    el("p", {}, "The house has more than one log, and each may have a hand of this number. Check the date and the cards below, or look in another:"),
    el("ul", {}, ...Array.from(origins, (log) => el("li", {}, el("a", { href: linkTo(table, String(hand), log) }, log)))),
  );
}

function outcomeOf(report: Report): string {
  if (report.verdict !== "valid") return wordsFor(report).headline;
  const reason = report.hand?.reason ?? "";
  return { played: "Played", voided: `Voided after the deal: ${reason}`, unused: `Never dealt: ${reason}` }[report.hand?.outcome ?? "played"];
}

function rowView({ log, table, hand }: Wanted, report: Report): HTMLElement {
  return el(
    "li",
    { class: `${report.verdict} ${report.hand?.outcome ?? ""}` },
    icon(report.verdict),
    el("a", { href: linkTo(table, String(hand), log) + (report.cause === "chain" ? "&chain" : "") }, `Hand ${String(hand)}`),
    el("span", {}, outcomeOf(report), report.problem !== undefined && el("small", {}, capitalised(report.problem))),
  );
}

/** Counts nothing that it does not know: an undecided hand has no link, and an open one no outcome. */
function tally(reports: Report[]): (string | false)[] {
  const sound = reports.filter((report) => report.verdict !== "undecided");
  const count = (outcome: Hand["outcome"]): number => sound.filter((report) => report.hand?.outcome === outcome).length;
  const [undecided, open] = [reports.length - sound.length, count(undefined)];
  const outcomes = Object.entries({ played: count("played"), voided: count("voided"), "never dealt": count("unused") })
    .filter(([, number]) => number > 0 || open + undecided === 0)
    .map(([name, number]) => `${String(number)} ${name}`);
  if (open > 0) outcomes.push(`${String(open)} not yet closed or revealed, which may include voids`);
  const subject = undecided > 0 ? "Checked" : "The chain holds for";
  return [
    undecided > 0 && `The chain is not confirmed, since ${counted(undecided, "earlier hand")} could not be decided.`,
    sound.length > 0 && `${subject} ${counted(sound.length, "earlier hand")}: ${outcomes.join(", ")}.`,
  ];
}

function stopped(report: Report, last: number): string {
  const before = String(last - 1);
  if (report.cause === "chain") return `The chain is broken between hands ${before} and ${String(last)}. Open both, and save their files.`;
  if (report.verdict === "invalid") return `The evidence for hand ${before} is false. Open it, and save its file.`;
  return `The chain could not be followed to hand ${before}.`;
}

/** The walks so far, so that Back finds each as it was left. */
const walks = new Map<string, HTMLElement>();

export function chainView(start: Hand, keyring: Keyring): HTMLElement {
  const key = JSON.stringify([start.table, start.number, start.link, keyring.inUse]);
  const view = walks.get(key) ?? walkView(start, keyring);
  walks.set(key, view);
  return view;
}

function walkView(start: Hand, keyring: Keyring): HTMLElement {
  const rows = el("ol", { class: "chain" });
  const status = el("p", { role: "status", tabindex: "-1" });
  const linked: Report[] = [];
  let oldest = start;
  let stumble: { row: HTMLElement; report: Report } | undefined;
  let walking = false;

  const walk = async (): Promise<void> => {
    stumble?.row.remove();
    stumble = undefined;
    await keyring.refresh();
    for (let taken = 0; taken < HANDS_A_STEP && oldest.number > 1; taken++) {
      const want = { log: oldest.link.origin, table: oldest.table, hand: oldest.number - 1, next: oldest.link };
      const file = await fetchHand(want);
      const report = "verdict" in file ? file : judgeHand(file, keyring, want);
      const row = rows.appendChild(rowView(want, report));
      if (!report.hand || report.verdict === "invalid") {
        stumble = { row, report };
        break;
      }
      linked.push(report);
      oldest = report.hand;
    }
    const accused = stumble?.report.verdict === "invalid";
    status.className = accused ? "alarm" : "";
    status.textContent = [stumble && stopped(stumble.report, oldest.number), ...tally(linked), oldest.number === 1 && "That is the table’s first hand."]
      .filter(Boolean)
      .join(" ");
    more.textContent = stumble ? "Try again" : "Go further back";
    if (oldest.number === 1 || accused) {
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
    el("p", {}, "Each hand builds on the one before, so the house cannot drop a hand without it showing."),
    rows,
    status,
    more,
  );
}
