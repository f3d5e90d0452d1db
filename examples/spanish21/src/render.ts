import { cardName, type Card, type Report } from "cutcard";
import { BETS, cardsOut, CUT_CARD, score, SHOE_SIZE, type PlayerHand, type Position, type View } from "./rules.js";

const SUITS: Record<string, string> = { c: "♣", d: "♦", h: "♥", s: "♠" };
const VERDICTS: Record<Report["status"], string> = {
  open: "Sound so far",
  verified: "Verified",
  warning: "Not fully checked",
  failed: "Cheating caught",
};

export const element = <E extends HTMLElement>(id: string): E => document.getElementById(id) as E;

export function say(problem: string): void {
  element("problem").textContent = problem;
}

function make<K extends keyof HTMLElementTagNameMap>(tag: K, className: string, ...children: (Node | string)[]): HTMLElementTagNameMap[K] {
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
  return make("div", `hand ${className}`, make("div", "cards", ...cards.map(cardFace)), make("p", "caption", `${score(cards).total}${caption}`));
}

function result({ stake, net }: PlayerHand): string {
  if (net === undefined) return ` · bet ${stake}`;
  return net === 0 ? " · push" : net > 0 ? ` · won ${net}` : ` · lost ${-net}`;
}

function renderTable({ balance, cheat, shoe }: View, position: Position | undefined, trusted: boolean): void {
  const { dealer, hands = [], active, legal = [] } = position ?? {};
  element("balance").textContent = String(balance);
  element<HTMLInputElement>("cheat").checked = cheat;
  element("dealer").replaceChildren(...(dealer ? [fan(dealer, "")] : []));
  element("player").replaceChildren(...hands.map((hand, i) => fan(hand.cards, result(hand), i === active ? "active" : "")));

  const out = cardsOut(shoe.rounds);
  element("shoe").textContent = `Shoe ${shoe.number} · ${out} of ${SHOE_SIZE} cards out`;
  element("out").style.width = `${(100 * out) / SHOE_SIZE}%`;
  element("cut").style.left = `${(100 * CUT_CARD) / SHOE_SIZE}%`;

  const phase = shoe.reveal ? "retired" : !trusted ? "" : !shoe.deal ? "seeding" : legal.length > 0 ? "moving" : "betting";
  for (const id of ["seeding", "betting", "moving", "retired"]) element(id).hidden = id !== phase;
  const enable = (id: string, enabled: boolean): boolean => (element<HTMLButtonElement>(id).disabled = !enabled);
  const canRaise = balance >= (shoe.rounds.at(-1)?.bet ?? 0);
  for (const move of ["double", "split"] as const) enable(move, legal.includes(move) && canRaise);
  for (const bet of BETS) enable(`bet-${bet}`, balance >= bet);
  enable("autoplay", phase === "betting" || phase === "moving");
}

function evidenceLink({ hand, evidence }: Report): HTMLElement {
  const href = `data:application/json,${encodeURIComponent(JSON.stringify(evidence, null, 2))}`;
  return Object.assign(make("a", "", "Save the evidence"), { href, download: `shoe-${hand}.json` });
}

function renderGuard(report: Report | undefined, earlier: [string, Report][]): void {
  element("guard").className = report?.status ?? "failed";
  element("verdict").textContent = report ? VERDICTS[report.status] : "Commitment refused";
  element("findings").replaceChildren(...(report?.findings ?? []).map(({ message }) => make("li", "", message)));
  element("development").hidden = !report?.development;
  element("evidence").replaceChildren(...(report ? [evidenceLink(report)] : []));

  const { deal, reveal, player } = report?.evidence ?? {};
  const failed = report?.status === "failed";
  const shown = Object.keys(player?.shown ?? {}).length;
  element("step-commit").className = report ? "done" : "bad";
  element("step-seed").className = report?.findings.some(({ code }) => code === "seed-missing") ? "bad" : deal && player?.seed ? "done" : "";
  element("step-cards").className = !reveal ? "" : failed ? "bad" : "done";
  element("step-cards").textContent = !reveal
    ? `${shown} cards noted, to be checked when the cut card comes out.`
    : `${failed ? "Not all" : "All"} ${shown} cards shown are confirmed by the revealed shoe.`;

  element("earlier").replaceChildren(
    ...earlier.reverse().map(([name, past]) =>
      make("li", past.status, make("b", "", `${name}: ${VERDICTS[past.status]}. `), ...past.findings.map(({ message }) => `${message} `), evidenceLink(past)),
    ),
  );
}

export function render(view: View, position: Position | undefined, trusted: boolean, reports: Report[], former: Report[]): void {
  const current = reports.find(({ evidence }) => evidence.commit.record === view.shoe.commit.record);
  renderTable(view, position, trusted && current?.status !== "failed");
  renderGuard(current, [
    ...former.map((report): [string, Report] => [`Your last table, shoe ${report.hand}`, report]),
    ...reports.filter((report) => report !== current).map((report): [string, Report] => [`Shoe ${report.hand}`, report]),
  ]);
}
