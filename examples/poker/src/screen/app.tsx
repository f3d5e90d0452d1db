import { useEffect, useState } from "preact/hooks";
import type { Player } from "../player/player.js";
import { useChipsNotice } from "./chips.js";
import { Controls } from "./controls.js";
import { Felt } from "./felt.js";
import { Alarm } from "./guard.js";
import { Join } from "./join.js";
import type { Ledger } from "./ledger.js";
import { Panel } from "./panel.js";

/** Does something that the server or the guard may refuse, shows the player why if so, and says whether it was done. */
export type Attempt = (work: Promise<unknown>) => Promise<boolean>;

export function App({ table, player, ledger }: { table: string; player: Player; ledger: Ledger }) {
  const { scene, trouble } = player;
  const [refusal, setRefusal] = useState("");
  const chipsNotice = useChipsNotice(player, ledger);
  const isTurn = Boolean(scene?.choices.length);
  useEffect(() => setRefusal(""), [scene?.hand?.hand]);
  useEffect(() => void (document.title = `${isTurn ? "Your turn · " : ""}Cutcard Hold’em`), [isTurn]);
  if (!scene) {
    return <p class="notice">{trouble ? `The table is out of reach. ${trouble.message}` : "Opening the table…"}</p>;
  }

  const attempt: Attempt = (work) => {
    setRefusal("");
    return work.then(
      () => true,
      (error: Error) => (setRefusal(error.message), false),
    );
  };
  const { room, hand } = scene;
  const seated = room.you && !room.you.leaving;
  const stalled =
    room.stalled && "The appliance is not answering. The hand will go on with the same cards when it does.";
  const offline = trouble && `Out of touch with the table, and trying again. (${trouble.message})`;

  return (
    <div class="room" data-hand={hand?.hand} data-turn={hand?.history.length} data-stage={hand?.stage}>
      <header>
        <h1>
          Cutcard <span>Hold’em</span>
        </h1>
        <p>
          {hand && <span>Hand {hand.hand}</span>}
          {hand && <span>Blinds {`${hand.position.setup.smallBlind}/${hand.position.setup.bigBlind}`}</span>}
          <span class="where">Table {table}</span>
        </p>
        {seated && (
          <nav aria-label="Your seat">
            <button
              id="sit-out"
              onClick={() => void attempt(player.tell({ do: room.you?.out ? "sit-in" : "sit-out" }))}
            >
              {room.you?.out ? "Sit in" : "Sit out"}
            </button>
            <button id="leave" onClick={() => void attempt(player.leave())}>
              Leave
            </button>
          </nav>
        )}
      </header>
      <main>
        <Alarm ledger={ledger} />
        <Felt scene={scene} />
        <div class="dock">
          <p class="notice" id="notice" role="status">
            {offline || stalled || refusal || chipsNotice}
          </p>
          {seated ? (
            <Controls player={player} scene={scene} attempt={attempt} />
          ) : (
            <Join player={player} attempt={attempt} />
          )}
        </div>
      </main>
      <Panel player={player} scene={scene} ledger={ledger} attempt={attempt} />
    </div>
  );
}
