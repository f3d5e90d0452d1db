import { cardName, evidenceJson, type Card, type Report } from "cutcard";
import type { Checked } from "./checks.js";
import { BETS, BUY_IN, cardsOut, chips, CUT_CARD, isSpent, play, score, SHOE_SIZE, type PlayerHand } from "./rules.js";
import type { Notes } from "./seat.js";

const PHASES = ["seeding", "betting", "moving", "retired"];
const SUITS: Record<string, string> = { c: "♣", d: "♦", h: "♥", s: "♠" };
const VERDICTS: Record<Report["status"], string> = {
  open: "Sound so far",
  verified: "Verified",
  warning: "Not fully checked",
  failed: "Cheating caught",
};

export const element = <E extends HTMLElement>(id: string): E => document.getElementById(id) as E;

const LOST =
  "The server no longer has your table. It was restarted, or it freed your seat while you were away. " +
  "The shoe and your chips there are gone.";
const REFILLED = `You ran out of chips, so the house gave you ${BUY_IN} more.`;

export function say(problem: string, mayRetry = false): void {
  element("problem").textContent = problem;
  element("retry").hidden = !mayRetry;
  if (mayRetry) element("new-table").hidden = false;
}

function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function cardFace(card: Card | null): HTMLElement {
  if (card === null) return Object.assign(make("span", "card back"), { role: "img", ariaLabel: "face down" });
  const [rank = "", suit = ""] = cardName(card);
  return make("span", `card ${suit}`, rank, make("span", "suit", SUITS[suit] ?? ""));
}

function fan(cards: (Card | null)[], caption: string, className = ""): HTMLElement {
  return make(
    "div",
    `hand ${className}`,
    make("div", "cards", ...cards.map(cardFace)),
    make("p", "caption", `${score(cards).total}${caption}`),
  );
}

function result({ stake, net }: PlayerHand): string {
  if (net === undefined) return ` · bet ${stake}`;
  return net === 0 ? " · push" : net > 0 ? ` · won ${net}` : ` · lost ${-net}`;
}

function renderTable({ view: { balance, cheat, shoe } }: Checked, stopped: boolean): void {
  const { dealer, hands = [], active, legal = [] } = shoe.rounds.slice(-1).map(play)[0] ?? {};
  element("balance").textContent = String(balance);
  element<HTMLInputElement>("cheat").checked = cheat;
  element("dealer").replaceChildren(...(dealer ? [fan(dealer, "")] : []));
  element("player").replaceChildren(
    ...hands.map((hand, i) => fan(hand.cards, result(hand), i === active ? "active" : "")),
  );

  const out = cardsOut(shoe.rounds);
  element("shoe").textContent = `Shoe ${shoe.number} · ${out} of ${SHOE_SIZE} cards out`;
  element("out").style.width = `${(100 * out) / SHOE_SIZE}%`;
  element("cut").style.left = `${(100 * CUT_CARD) / SHOE_SIZE}%`;

  const phase = stopped
    ? ""
    : isSpent(shoe.rounds)
      ? "retired"
      : !shoe.deal
        ? "seeding"
        : legal.length > 0
          ? "moving"
          : "betting";
  for (const id of PHASES) element(id).hidden = id !== phase;
  const enable = (id: string, enabled: boolean): boolean => (element<HTMLButtonElement>(id).disabled = !enabled);
  const canRaise = balance >= (shoe.rounds.at(-1)?.bet ?? 0);
  for (const move of ["double", "split"] as const) enable(move, legal.includes(move) && canRaise);
  for (const bet of BETS) enable(`bet-${bet}`, balance >= bet);
  enable("cheat", !stopped);
  enable("autoplay", phase === "betting" || phase === "moving");
}

function evidenceLink({ hand, evidence }: Report): HTMLElement {
  const href = `data:application/json,${encodeURIComponent(evidenceJson(evidence))}`;
  return Object.assign(make("a", "", "Save the evidence"), { href, download: `shoe-${hand}.json` });
}

function renderGuard(report: Report | undefined, earlier: [string, Report][]): void {
  element("guard").className = report?.status ?? "";
  element("verdict").textContent = report ? VERDICTS[report.status] : "No shoe yet";
  element("findings").replaceChildren(...(report?.findings ?? []).map(({ message }) => make("li", "", message)));
  element("development").hidden = !report?.development;
  element("evidence").replaceChildren(...(report ? [evidenceLink(report)] : []));

  const { deal, reveal, player } = report?.evidence ?? {};
  const hasCode = (wanted: string): boolean => report?.findings.some(({ code }) => code === wanted) ?? false;
  const failed = hasCode("wrong-card");
  const shown = Object.keys(player?.shown ?? {}).length;
  element("step-commit").className = report ? "done" : "";
  element("step-seed").className = hasCode("seed-missing")
    ? "bad"
    : deal && player?.seed && !hasCode("seed-late")
      ? "done"
      : "";
  element("step-cards").className = !reveal ? "" : failed ? "bad" : "done";
  element("step-cards").textContent = !reveal
    ? `${shown} cards noted, to be checked when the cut card comes out.`
    : `${failed ? "Not all" : "All"} ${shown} cards shown are confirmed by the revealed shoe.`;

  element("earlier").replaceChildren(
    ...earlier
      .reverse()
      .map(([name, past]) =>
        make(
          "li",
          past.status,
          make("b", "", `${name}: ${VERDICTS[past.status]}. `),
          ...past.findings.map(({ message }) => `${message} `),
          evidenceLink(past),
        ),
      ),
  );
}

export function render({ latest, foul, lost, former }: Notes, reports: Report[]): void {
  const current = reports.find(({ hand }) => hand === latest?.view.shoe.number);
  const { rounds = [], reveal } = latest?.view.shoe ?? {};
  // A wrong card shows only at the reveal, and the player may then go on to the next shoe.
  const stopped = Boolean(foul ?? lost) || !latest || (reveal ? !isSpent(rounds) : current?.status === "failed");
  if (latest) renderTable(latest, stopped);
  else for (const id of PHASES) element(id).hidden = true;
  element("new-table").hidden = !stopped;
  element("notice").textContent =
    foul ?? (lost ? LOST : latest && chips(latest.opening, rounds).refilled ? REFILLED : "");
  renderGuard(current, [
    ...former.map((report): [string, Report] => [`An earlier table, shoe ${report.hand}`, report]),
    ...reports
      .filter((report) => report !== current)
      .map((report): [string, Report] => [`Shoe ${report.hand}`, report]),
  ]);
}
