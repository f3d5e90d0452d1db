// The table, the deck and the steps of the shuffle.
import { counted, el } from "./dom";
import type { Deck, Report } from "./engine";

const RANKS: Record<string, string> = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };
const SUITS: Record<string, [name: string, pip: string]> = {
  c: ["clubs", "♣"],
  d: ["diamonds", "♦"],
  h: ["hearts", "♥"],
  s: ["spades", "♠"],
};
const NOT_EMOJI = "\ufe0e";
const STREETS = ["Flop", "Flop", "Flop", "Turn", "River"];

/** Without a name it is the card's back. */
export function card(name: string | undefined): HTMLElement {
  if (name === undefined) return el("span", { class: "card back", role: "img", "aria-label": "a face-down card" });
  const rank = name.charAt(0);
  const [suit, pip] = SUITS[name.charAt(1)] ?? [];
  const face = (style: string, label: string, ...marks: HTMLElement[]): HTMLElement =>
    el("span", { class: `card ${style}`, role: "img", "aria-label": label, "data-card": name }, ...marks);
  if (suit === undefined || pip === undefined) return face(name === "joker" ? "joker" : "number", name, el("b", {}, name));
  return face(suit, `${RANKS[rank] ?? rank} of ${suit}`, el("b", {}, rank === "T" ? "10" : rank), el("i", {}, pip + NOT_EMOJI));
}

export function row(cards: (string | undefined)[]): HTMLElement {
  return el("div", { class: "cards" }, ...cards.map(card));
}

export function seat(report: Report, number: number, cards: (string | undefined)[] | undefined): HTMLElement {
  const yours = report.seat === number;
  const seeded = report.hand?.seeded[number];
  const [gave, none] = report.hand?.faceDown ? ["pledged a seed", "no pledge"] : ["gave a seed", "no seed"];
  return el(
    "li",
    { class: yours ? "seat yours" : "seat" },
    cards && row(cards),
    el("span", { class: "seat-name" }, `Seat ${String(number)}`, yours && el("strong", {}, "You")),
    seeded !== undefined && el("span", { class: "seat-note" }, seeded ? gave : none),
  );
}

/** The table as it was dealt; before the reveal, only its seats. */
export function tableView(report: Report): HTMLElement | undefined {
  const { deck } = report;
  const shoe = deck?.game.layout === "shoe";
  const { length } = report.hand?.seeded ?? deck?.seats ?? [];
  const seats = Array.from({ length }, (_, number) => seat(report, number, deck?.seats[number]));
  if (!deck && (report.verdict !== "open" || seats.length === 0)) return undefined;
  const board = (label: string, from: number, to: number): HTMLElement =>
    el("div", { class: "street" }, row(deck?.board.slice(from, to) ?? []), el("span", { class: "seat-note" }, label));
  return el(
    "section",
    { class: "felt", "aria-label": "The table" },
    deck && !shoe && el("div", { class: "board" }, board("Flop", 0, 3), board("Turn", 3, 4), board("River", 4, 5)),
    shoe && el("div", { class: "street" }, row(deck.cards.slice(0, 10)), el("span", { class: "seat-note" }, "The first ten cards of the shoe")),
    !deck && el("p", { class: "seat-note" }, "The cards appear here once the hand is revealed."),
    seats.length > 0 && el("ol", { class: "seats" }, ...seats),
    deck && !shoe && el("p", { class: "seat-note" }, "Seat 0 is the small blind; the rest follow clockwise. Compare these cards with the ones you saw."),
  );
}

export function deckView(deck: Deck): HTMLElement {
  return el(
    "ol",
    { class: "deck small" },
    ...deck.cards.map((name, position) => el("li", {}, card(name), el("span", {}, String(position + 1)))),
  );
}

function destination(deck: Deck, name: string): string {
  const holder = deck.seats.findIndex((cards) => cards.includes(name));
  return holder >= 0 ? `Seat ${String(holder)}` : (STREETS[deck.board.indexOf(name)] ?? "");
}

export function stepsView(deck: Deck): HTMLElement {
  const steps = deck.swaps.map(({ i, j, word, rejected }, step) => {
    const name = deck.cards[step] ?? "";
    return el(
      "tr",
      {},
      el("td", {}, String(step + 1)),
      el("td", {}, `${String(word)} mod ${String(i + 1)} = ${String(j)}`, rejected > 0 && el("small", {}, `after ${counted(rejected, "skipped number")}`)),
      el("td", {}, `${String(i)}\u00a0↔${NOT_EMOJI}\u00a0${String(j)}`),
      el("td", {}, el("span", { class: "dealt" }, card(name), destination(deck, name))),
    );
  });
  return el(
    "div",
    {},
    el(
      "p",
      {},
      "The deck starts in order, with positions counted from 0. The deck seed gives a stream of numbers. " +
        "Each one picks a card to swap into the last unsettled position, and that card is the next to be dealt. " +
        "A number that would favour some positions is skipped.",
    ),
    el(
      "table",
      { class: "steps small" },
      el("thead", {}, el("tr", {}, ...["Step", "Number drawn", "Swap", "Card"].map((title) => el("th", { scope: "col" }, title)))),
      el("tbody", {}, ...steps),
    ),
  );
}
