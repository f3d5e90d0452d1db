// A face-down hand, played back a moment at a time.
import { row, seat } from "./cards";
import { button, capitalised, type Child, el, fill } from "./dom";
import type { DealtCard, Moment, Replay, Report } from "./engine";

const NOBODY = -1;
const NONCE = / #[0-9a-f]{32}$/;

/** A card that another seat shows later keeps its back until then. */
function faceAt(step: number, card: DealtCard, report: Report): string | undefined {
  return card.shown <= step || card.seat === report.seat ? card.card : undefined;
}

function tableAt(step: number, replay: Replay, report: Report): Child[] {
  const heldBy = (holder: number): (string | undefined)[] =>
    replay.cards.filter((card) => card.seat === holder && card.dealt <= step).map((card) => faceAt(step, card, report));
  const middle = heldBy(NOBODY);
  const seats = report.hand?.seeded.map((_, number) => seat(report, number, heldBy(number))) ?? [];
  return [
    el("div", { class: "board middle" }, middle.length > 0 ? row(middle) : el("span", { class: "seat-note" }, "No card on the table")),
    seats.length > 0 && el("ol", { class: "seats" }, ...seats),
  ];
}

const textOf = (moment: Moment): string => (moment.line ? moment.text.replace(NONCE, "") : capitalised(moment.text));

function momentView(moment: Moment, replay: Replay, report: Report): HTMLElement {
  const cards = moment.positions.flatMap((position) => replay.cards[position] ?? []);
  return el(
    "li",
    { class: moment.line ? "line" : "step small" },
    el("bdi", { title: moment.text }, textOf(moment)),
    cards.length > 0 && row(cards.map((card) => faceAt(moment.step, card, report))),
    moment.unsigned && el("em", {}, moment.line ? "not signed" : "its place in the history is not signed"),
  );
}

export function replayView(report: Report): Child {
  const { replay } = report;
  if (!replay || replay.moments.length === 0) return undefined;
  const { moments } = replay;
  const table = el("div", { class: "table" });
  const caption = el("p", { class: "seat-note", role: "status" });
  const rows = moments.map((moment) => momentView(moment, replay, report));
  let at = 0;
  const moveTo = (index: number): void => {
    const moment = moments[index];
    if (!moment) return;
    at = index;
    fill(table, ...tableAt(moment.step, replay, report));
    fill(caption, `${String(at + 1)} of ${String(moments.length)}: `, el("bdi", {}, textOf(moment)));
    rows.forEach((item, i) => {
      item.setAttribute("aria-current", String(i === at));
    });
  };
  const control = (label: string, target: () => number): HTMLElement =>
    button(label, () => {
      moveTo(target());
    });
  moveTo(moments.length - 1);
  return el(
    "div",
    { class: "replay" },
    el(
      "section",
      { class: "felt", "aria-label": "The table" },
      table,
      el(
        "div",
        { class: "controls", role: "group", "aria-label": "Replay the hand" },
        control("Start", () => 0),
        control("Previous", () => at - 1),
        control("Next", () => at + 1),
        control("End", () => moments.length - 1),
      ),
      caption,
    ),
    el("section", { class: "panel" }, el("h2", {}, "How the hand went"), el("ol", { class: "moments" }, ...rows)),
  );
}

const ALWAYS_LEFT =
  "Whoever controls the dealing machine itself could have seen the cards, and no record shows whether players worked together.";

export function limitsView({ replay }: Report): Child {
  if (!replay || replay.limits.length === 0) return undefined;
  const list = (id: string, title: string, sentences: string[]): Child =>
    sentences.length > 0 && el("div", { id }, el("h2", {}, title), el("ul", {}, ...sentences.map((text) => el("li", {}, text))));
  const proved = list("proved", "What was proved", replay.proved);
  const unproved = list("unproved", "What was not", [...replay.limits, ALWAYS_LEFT]);
  return el("section", { class: "panel" }, el("div", { class: "limits" }, proved, unproved));
}
