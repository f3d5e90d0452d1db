// A report, as the player reads it.
import { deckView, stepsView } from "./cards";
import { button, capitalised, type Child, counted, el, fill, onSubmit, VERBATIM } from "./dom";
import type { Hand, Player, Point, Report } from "./engine";
import { icon } from "./icons";
import { gameName, NOTES_DIFFER, timeOf, wordsFor } from "./words";

function pointsView(points: Point[]): HTMLElement {
  const part = (label: string, text: string): HTMLElement => el("p", {}, el("b", {}, label), " ", el("bdi", {}, text));
  return el(
    "ul",
    { class: "points" },
    ...points.map(({ says, records }) =>
      el("li", {}, part("The player’s word:", says), records !== undefined && part("The signed records:", records)),
    ),
  );
}

/** `keySource` says where the key came from that a hand was checked against. */
export function verdictView(report: Report, keySource: string): HTMLElement {
  const { hand, hints = [] } = report;
  const differences = report.notes?.differences ?? [];
  const differs = differences.length > 0;
  const words = wordsFor(report);
  const { headline, meaning } = differs ? NOTES_DIFFER : words;
  const style = differs ? "invalid notes" : `${hints.length > 0 ? "undecided" : report.verdict} ${report.cause ?? ""}`;
  return el(
    "section",
    { id: "verdict", class: `verdict ${style}`, "data-verdict": report.verdict, tabindex: "-1", "aria-labelledby": "headline" },
    el(
      "div",
      { class: "ruling" },
      icon(differs ? "invalid" : report.verdict),
      el("h2", { id: "headline" }, headline),
      report.seedFound && el("p", { id: "seed-found", class: "problem" }, `Your seed is in this hand, at seat\u00a0${String(report.seat)}.`),
      el("p", {}, meaning),
      differs && pointsView(differences),
      differs && el("p", {}, `Leaving the notes aside, the verdict is “${words.headline}”.`),
      report.problem !== undefined && el("p", { class: "problem" }, capitalised(report.problem)),
      ...hints.map((hint) => el("p", { class: "problem" }, hint)),
      hand?.development &&
        el("p", { class: "caution" }, "This hand is from a development appliance. Its key is not protected, so it proves nothing about a real game."),
    ),
    hand &&
      facts("facts", [
        ["Hand", `${String(hand.number)} at table ${hand.table}${hand.faceDown?.ref ? ` (the game calls it ${hand.faceDown.ref})` : ""}`],
        ["Game", gameName(hand)],
        ["Committed", timeOf(hand)],
        ["Commitment signed by", `${hand.link.origin} (${keySource})`],
      ]),
  );
}

export function warningsView({ notes }: Report): Child {
  if (!notes || notes.warnings.length === 0) return undefined;
  return el(
    "section",
    { id: "warnings", class: "panel" },
    el("h2", {}, "Also in the player’s notes"),
    el("p", {}, "These can happen at an honest table, so they accuse nobody. If they keep happening, ask the house why."),
    pointsView(notes.warnings),
  );
}

function facts(style: string, pairs: [name: string, text: string][]): HTMLElement {
  return el("dl", { class: style }, ...pairs.map(([name, text]) => el("div", {}, el("dt", {}, name), el("dd", {}, text))));
}

export function playerView(report: Report, player: Player | undefined, check: (player: Player) => void): Child {
  const { hand } = report;
  if (!hand?.dealt || (report.verdict === "invalid" && report.cause !== "seed")) return undefined;
  const seed = el("input", { ...VERBATIM, id: "player-seed" });
  seed.value = player?.seed ?? "";
  const seat = el("select", { id: "player-seat" }, el("option", { value: "" }, "Find it"), ...hand.seeded.map((_, n) => el("option", {}, String(n))));
  seat.value = String(player?.seat ?? "");
  const commit = el("input", { ...VERBATIM, id: "player-commit" });
  commit.value = player?.commit ?? "";
  const form = el(
    "form",
    { class: "inline" },
    el("label", { class: "grow" }, "Your seed, exactly as you gave it", seed),
    hand.faceDown && el("label", { class: "grow" }, "The id of the commit that you gave it for", commit),
    el("label", {}, "Your seat", seat),
    el("button", { class: "primary" }, "Check my seed"),
  );
  onSubmit(form, () => {
    check({ seed: seed.value, commit: commit.value, seat: seat.value === "" ? undefined : Number(seat.value) });
  });
  // A face-down hand's notes can place a player by their key alone.
  const found = hand.faceDown ? report.seedFound : report.seat !== undefined;
  if (hand.faceDown && !player && report.seat !== undefined) return undefined; // the notes have it all
  return el(
    "section",
    { class: "panel" },
    el("h2", {}, found ? `Your seed is in the deal, at seat\u00a0${String(report.seat)}` : "Were you in this hand?"),
    el(
      "p",
      {},
      found
        ? "If the house could not know it before this commitment, the deck was not fixed in advance."
        : "Give your seed to see that it went into the shuffle, and which seat was yours. It stays on this device.",
    ),
    form,
  );
}

/** Builds its content when it is first opened: a shoe has hundreds of rows. */
function disclosure(title: string, content: () => Node, open = false): HTMLElement {
  const body = el("div", {}, open && content());
  const details = el("details", open ? { open: "" } : {}, el("summary", {}, title), body);
  details.addEventListener("toggle", () => {
    if (!body.hasChildNodes()) fill(body, content());
  });
  return details;
}

const CHECK_STATES: Record<string, string> = { undecided: "Not shown that ", invalid: "Failed: " };

function checksView(report: Report): HTMLElement {
  return el(
    "ol",
    { class: "checks" },
    ...report.checks.map((check) =>
      el(
        "li",
        { class: check.verdict },
        icon(check.verdict),
        el(
          "span",
          {},
          check.verdict === "valid" && el("span", { class: "unseen" }, "Passed: "),
          capitalised((CHECK_STATES[check.verdict] ?? "") + check.name),
          check.problem !== undefined && el("small", {}, capitalised(check.problem)),
        ),
      ),
    ),
  );
}

function anchorView({ chain, tx }: NonNullable<Hand["anchor"]>): HTMLElement {
  return el(
    "div",
    {},
    facts("values", [
      ["Chain", chain],
      ["Transaction", tx],
    ]),
    el(
      "p",
      {},
      "The file names this transaction. This page contacts no chain, so it has not checked it; “cutcard verify” can, through your own node. " +
        "An anchor shows when the commitment existed. Only you know when you bet.",
    ),
  );
}

export function workingView(report: Report, saveFile: (() => void) | undefined): Child {
  const { checks, values, deck } = report;
  if (checks.length + values.length === 0) return undefined;
  const passed = checks.every((check) => check.verdict === "valid");
  const tally = passed ? `${counted(checks.length, "check")} passed${report.verdict === "open" ? " so far" : ""}` : "A check did not pass";
  const anchor = report.hand?.anchor;
  return el(
    "section",
    { class: "panel working" },
    el("div", { class: "title-row" }, el("h2", {}, "The working"), saveFile && button("Save the hand file", saveFile)),
    checks.length > 0 && disclosure(tally, () => checksView(report), true),
    values.length > 0 && disclosure("Seeds and hashes", () => facts("values", values.map(({ name, text }) => [name, text]))),
    deck && disclosure(`All ${String(deck.cards.length)} cards, in dealing order`, () => deckView(deck)),
    deck && disclosure("Each step of the shuffle", () => stepsView(deck)),
    anchor && disclosure("On-chain anchor (not checked here)", () => anchorView(anchor)),
  );
}
