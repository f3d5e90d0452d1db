// Holds a hand's steps and history to the game's rules.

import type { Chain, Taken } from "../facedown/chain.js";
import { run } from "../facedown/deck.js";
import { signedLines } from "../facedown/history.js";
import { asked, sameMoves, type Close, type Draw, type Move } from "../facedown/record.js";
import { ownPositions } from "./findings.js";
import { chainOf, fail, type Note, type Terms } from "./note.js";
import { actionLine } from "./secrets.js";

interface Ruling {
  /** The moves that the rules call for now. A draw must be these, or the first few of them. */
  due?: Move[];
  /** The history is a whole hand, with its payout. Only then may it close as played. */
  over?: boolean;
  foul?: { code: "illegal-line" | "wrong-payout"; message: string };
}

/**
 * The game's rules, as a pure function of what is public: the history so far, the moves drawn so far, and the
 * face-up cards by position. A line that ends in a nonce is checked by the guard of the seat that it names,
 * so refuse a player's action that has none. A throw counts as an illegal line.
 */
export type Rules = (at: { terms: Terms; history: string[]; moves: Move[]; cards: Record<number, string> }) => Ruling;

/** The ruling after the first `steps` steps and the first `lines` lines. */
type Ask = (steps: number, lines: number) => Ruling;

export async function referee(note: Note, rules: Rules): Promise<void> {
  note.settled = false;
  await checkActions(note);
  const chain = chainOf(note);
  const signed = signedLines(chain.steps, note.hashes);
  const faceUp = (steps: number): number[] => chain.steps.slice(0, steps).flatMap((step) => step.faceUp);
  const canAsk = (steps: number): boolean => faceUp(steps).every((position) => position in note.cards);
  const ask: Ask = (steps, lines) => {
    const moves = chain.steps.slice(0, steps).flatMap((step) => (step.kind === "draw" ? step.moves.map(asked) : []));
    const cards = Object.fromEntries(faceUp(steps).map((position) => [position, note.cards[position]?.card as string]));
    try {
      return rules({ terms: structuredClone(note.terms), history: note.history.slice(0, lines), moves, cards });
    } catch (error) {
      return {
        foul: {
          code: "illegal-line",
          message: `The hand's history breaks the game's rules: ${(error as Error).message}.`,
        },
      };
    }
  };

  for (const step of chain.steps.slice(note.judged)) {
    const lines = signed[note.judged] ?? null;
    // A step that only the publisher has shown may sign lines that are still on their way.
    if (!canAsk(note.judged) || (lines === -1 && note.judged >= note.told)) break;
    if (step.kind === "draw" && !allowsDraw(note, chain, step, lines, ask)) return;
    if (step.kind === "close" && !allowsClose(note, step, lines, ask)) return;
    note.judged++;
  }
  // The newest lines, which no step has signed, may rest on any step that the game server has taken.
  const lacksSteps = note.refused.length > 0 || note.judged < note.told;
  if (lacksSteps || !chain.deal || !canAsk(note.judged) || chain.steps[note.judged - 1]?.kind === "close") return;
  const { foul, due = [] } = ask(note.judged, note.history.length);
  if (foul) fail(note, foul.code, foul.message);
  note.settled = due.length === 0;
}

async function checkActions(note: Note): Promise<void> {
  const { keys, history, hashes, terms } = note;
  if (!keys) return;
  for (; note.linesChecked < history.length; note.linesChecked++) {
    const line = history[note.linesChecked] as string;
    const [, words] = /^(.*) #[0-9a-f]{32}$/s.exec(line) ?? [];
    if (!words?.startsWith(`seat ${terms.seat} `)) continue;
    if (line === (await actionLine(keys, note.commit.id, hashes[note.linesChecked] as string, words))) continue;
    fail(note, "forged-action", `The history says "${words}", which you did not send at that point.`);
  }
}

function wrongHistory(note: Note, step: Taken): false {
  fail(note, "wrong-history", `The house signed a ${step.kind} for another history than the one that you saw.`, {
    step: note.judged,
  });
  return false;
}

function allowsDraw(note: Note, chain: Chain, draw: Draw & Taken, lines: number | null, ask: Ask): boolean {
  const step = note.judged;
  const proved = lines !== null && lines >= 0;
  // A draw that signs no history is still named for what it did, if the rules called for it at no point.
  const rulings = (proved ? [lines] : run(0, note.history.length + 1)).map((at) => ask(step, at));
  const { foul } = proved ? (rulings[0] as Ruling) : {};
  if (foul) {
    fail(note, foul.code, foul.message, { proved, step });
    return false;
  }
  const isDue = (count: number): boolean =>
    rulings.some(({ due = [] }) => sameMoves(draw.moves.slice(0, count), due.slice(0, count)));
  const uncalled = draw.moves.find((_, i) => !isDue(i + 1));
  if (uncalled) blame(note, chain, uncalled, { proved, step });
  if (!proved) return wrongHistory(note, draw);
  // Rules may let play go on past a move that was due. Even so, none may be taken behind the back of a player who acts.
  if (uncalled || !note.actions.some((action) => action.steps <= step && action.turn >= lines)) return !uncalled;
  fail(note, "hidden-step", "The house took a step before you acted, and showed it to you only afterwards.", { step });
  return false;
}

function blame(
  note: Note,
  chain: Chain,
  { move, position, count }: Draw["moves"][number],
  where: { proved: boolean; step: number },
): void {
  const touches = (positions: number[] = []): boolean =>
    positions.some((other) => other >= position && other < position + count);
  const owner = chain.commit.seats.findIndex((_, seat) => chain.steps.some(({ faceDown }) => touches(faceDown[seat])));
  if (move === "show" && touches(ownPositions(note, chain.steps))) {
    fail(
      note,
      "peek",
      "The house looked at your cards: it turned them face up when the rules did not call for it.",
      where,
    );
  } else if (move === "show" && owner >= 0) {
    fail(note, "exposed-hand", "The house looked at another player's cards, which the rules kept face down.", where);
  } else {
    fail(
      note,
      "early-card",
      `The house ${move === "down" ? "dealt" : "turned"} a card early, before the rules called for it.`,
      where,
    );
  }
}

function allowsClose(note: Note, close: Close & Taken, lines: number | null, ask: Ask): boolean {
  const played = close.outcome === "played";
  // An operator can void a hand without its history, and a void settles nothing.
  if (lines === -1 || (played && lines !== note.history.length)) return wrongHistory(note, close);
  if (close.outcome === "unused") return true;
  const where = { proved: lines === note.history.length, step: note.judged };
  const { foul, over } = ask(note.judged, note.history.length);
  if (foul) fail(note, foul.code, foul.message, where);
  else if (played && !over)
    fail(note, "illegal-line", "The house closed this hand as played before it was over.", where);
  return !foul && (!played || over === true);
}
