// A hand as a pure function of its history and its face-up cards. The server, the guard and the screen all call this.

import { onTimeout, readAction, timeoutLine, type Action } from "./actions.js";
import { Holdem, type Cards, type Due, type Seat } from "./holdem.js";
import type { Setup } from "./setup.js";

export interface Position {
  setup: Setup;
  seats: Seat[];
  board: string[];
  /** What must happen next. */
  due: Due;
  /** Each draw's cards, and how many lines of the history came before it. */
  draws: { turn: number; positions: number[] }[];
  /** The first line that breaks the rules. The rest of the position is as it stood before that line. */
  foul?: { code: "illegal-line" | "wrong-payout"; message: string };
}

export function replay(setup: Setup, history: string[], cards: Cards): Position {
  const game = new Holdem(setup, cards);
  const script = game.play();
  const draws: Position["draws"] = [];
  let action: Action | undefined;

  for (let turn = 0; ;) {
    const due: Due = script.next(action!).value ?? { kind: "close" };
    if (due.kind === "draw" && due.positions.every((position) => position in cards)) {
      draws.push({ turn, positions: due.positions });
      continue;
    }
    const position = { setup, seats: game.seats, board: game.board, due, draws };
    const line = history[turn++];
    if (line === undefined) return position;
    if (due.kind === "line" && line === due.line) continue;
    action = due.kind === "action" ? answer(due, line) : undefined;
    if (!action) return { ...position, foul: foul(due, line) };
  }
}

function answer({ seat, choices }: Due & { kind: "action" }, line: string): Action | undefined {
  return line === timeoutLine(seat) ? onTimeout(choices) : readAction(line, seat, choices);
}

function foul(due: Due, line: string): Position["foul"] {
  if (due.kind !== "line") return { code: "illegal-line", message: `The rules do not allow “${line}” at that point.` };
  const message = `The house wrote “${line}”, but by the rules “${due.line}”.`;
  return { code: due.pays ? "wrong-payout" : "illegal-line", message };
}
