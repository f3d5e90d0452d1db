// Beside the table: the guard, what the server knows, the history and the cheats.

import type { ComponentChildren } from "preact";
import { holePositions } from "../game/holdem.js";
import { setupLines } from "../game/setup.js";
import type { Player, Scene } from "../player/player.js";
import type { Attempt } from "./app.js";
import { Card } from "./card.js";
import { GuardPanel, Verdict } from "./guard.js";
import type { Ledger } from "./ledger.js";
import { narrate } from "./words.js";

interface Props {
  player: Player;
  scene: Scene;
  ledger: Ledger;
  attempt: Attempt;
}

export function Panel({ player, scene, ledger, attempt }: Props) {
  const { cheats, you } = scene.room;
  const armed = cheats?.find(({ armed }) => armed);
  return (
    <aside>
      <Section title={["Your guard ", <Verdict ledger={ledger} />]} open>
        <GuardPanel ledger={ledger} />
      </Section>
      <Section title="What the server knows" open>
        <Knows scene={scene} />
      </Section>
      {cheats && (
        <Section title="Make the house cheat" open>
          <div class="cheats">
            {cheats.map(({ id, label, armed }) => (
              <button
                id={`cheat-${id}`}
                aria-pressed={armed}
                disabled={!you}
                onClick={() => void attempt(player.tell({ do: "cheat", cheat: id }))}
              >
                {label}
              </button>
            ))}
          </div>
          <p class="hint" role="status">
            {armed ? `The house will do it ${armed.when}.` : "Your guard is not told which you choose."}
          </p>
        </Section>
      )}
      <Section title="This hand’s history">{scene.hand && <History hand={scene.hand} />}</Section>
    </aside>
  );
}

function Section({ title, open, children }: { title: ComponentChildren; open?: boolean; children: ComponentChildren }) {
  return (
    <details open={open}>
      <summary>{title}</summary>
      {children}
    </details>
  );
}

function Knows({ scene: { room, hand } }: { scene: Scene }) {
  const { cards, envelopes } = room.knows;
  const seats = hand?.position.setup.seats ?? [];
  const holes = seats.flatMap((_, seat) => holePositions(seat));
  const board = Object.entries(cards).filter(([position]) => !holes.includes(Number(position)));
  return (
    <div id="knows">
      <div class="known">
        {seats.map(({ name }, seat) => (
          <p class="row" data-name={name} title={envelopes[seat] && `Its envelope begins ${envelopes[seat]}`}>
            <bdi>{name}</bdi>
            <span class="cards">
              {envelopes[seat] && holePositions(seat).map((position) => <Card face={cards[position]} />)}
            </span>
          </p>
        ))}
      </div>
      <p class="row">
        Board
        <span class="cards">
          {[0, 1, 2, 3, 4].map((i) => (
            <Card face={board[i]?.[1]} />
          ))}
        </span>
      </p>
      <p class="hint">
        Hole cards pass through it encrypted. It can read no other card without a signed record, which your guard would
        find.
      </p>
    </div>
  );
}

function History({ hand: { position, history, cards } }: { hand: NonNullable<Scene["hand"]> }) {
  const drawn = (turn: number) =>
    position.draws
      .filter((draw) => draw.turn === turn)
      .map(({ positions }) => (
        <li class="cards">
          {positions.map((at) => (
            <Card face={cards[at]} />
          ))}
        </li>
      ));
  const first = setupLines(position.setup).length;
  return (
    <ol class="history" id="history">
      {history.slice(first).map((line, i) => [<li>{narrate(line, position)}</li>, drawn(first + i + 1)])}
    </ol>
  );
}
