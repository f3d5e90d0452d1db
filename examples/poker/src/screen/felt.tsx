// The table. While a hand is on it, all is drawn from the history and the cards that the guard opened.

import { useEffect, useState } from "preact/hooks";
import { holePositions, type Seat } from "../game/holdem.js";
import { pots } from "../game/pots.js";
import { bestFive, handName } from "../game/ranking.js";
import { CHAIRS } from "../game/setup.js";
import type { RoomView } from "../messages.js";
import type { Scene } from "../player/player.js";
import { Card } from "./card.js";
import { chips, headline } from "./words.js";

const VERBS = {
  folds: "Fold",
  checks: "Check",
  calls: "Call",
  bets: "Bet",
  "raises to": "Raise",
  shows: "Show",
  mucks: "Muck",
};

/** A hand that was given up leaves the table, and everyone has the chips that they began with. */
const onTable = ({ hand, room }: Scene): Scene["hand"] =>
  (!hand?.outcome || hand.outcome === "played") && room.sitters.length > 0 ? hand : undefined;

export function Felt({ scene }: { scene: Scene }) {
  const hand = onTable(scene);
  const { seats = [], board = [] } = hand?.position ?? {};
  const winning = seats.flatMap(({ won, shown }) => (won > 0 && shown ? bestFive([...shown, ...board]) : []));
  const dim = (face?: string): boolean => winning.length > 0 && !winning.includes(face!);
  const total = seats.reduce((sum, { paid }) => sum + paid, 0);
  const gathered = pots(seats.map(({ paid, bet, folded }) => ({ paid: paid - bet, folded })));
  const [main, ...sides] = gathered.filter((pot) => pot.chips > 0).map((pot) => chips(pot.chips));

  return (
    <section class="table" aria-label="The table">
      <div class="felt">
        <p class="pot" id="pot">
          {total > 0 && <b>Pot {chips(total)}</b>}
          {sides.length > 0 && <span>{`Main ${main} · Side ${sides.join(" · ")}`}</span>}
        </p>
        <div class="board" id="board">
          {[0, 1, 2, 3, 4].map((i) =>
            board[i] ? <Card key={board[i]} face={board[i]} dim={dim(board[i])} /> : <span class="slot" />,
          )}
        </div>
        <p class="headline" id="headline" aria-live="polite">
          {headline(scene).map((sentence) => (
            <span>{sentence} </span>
          ))}
        </p>
      </div>
      {Array.from({ length: CHAIRS }, (_, chair) => (
        <Chair scene={scene} chair={chair} dim={dim} />
      ))}
    </section>
  );
}

function Chair({ scene, chair, dim }: { scene: Scene; chair: number; dim: (face?: string) => boolean }) {
  const { room } = scene;
  const hand = onTable(scene);
  const place = `chair place-${(chair - (room.you?.chair ?? 0) + CHAIRS) % CHAIRS}`;
  const sitter = room.sitters.find((sitter) => sitter.chair === chair);
  // Once a hand is closed, its chair may be someone else's.
  const stillHere = (name: string): boolean => hand?.stage !== "closed" || name === sitter?.name;
  const index = hand?.position.setup.seats.findIndex((seat) => seat.chair === chair && stillHere(seat.name)) ?? -1;
  const seat = hand?.position.seats[index];

  if (!hand || !seat) {
    if (!sitter) return <div class={`${place} empty`}>Open</div>;
    return (
      <div class={`${place} folded`}>
        <Plate name={sitter.name} bot={sitter.bot} stack={sitter.chips} />
        <span class="tag">{sitter.out ? "Sitting out" : "Next hand"}</span>
      </div>
    );
  }

  const { setup, due, board } = hand.position;
  const mine = index === hand.terms.seat;
  const toAct = due.kind === "action" && due.seat === index && hand.stage === "dealt";
  const faces = holePositions(index).map((position) => hand.cards[position]);
  const holds = hand.stage !== "committed" && (mine || !seat.folded);
  const made =
    faces.every(Boolean) && board.length >= 3 && !seat.folded ? handName([...(faces as string[]), ...board]) : "";
  const tag = status(seat) || made || (sitter?.out && "Sitting out");
  const marks = Object.entries({ mine, folded: seat.folded, "to-act": toAct, winner: seat.won > 0 });

  return (
    <div class={[place, ...marks.flatMap(([mark, holds]) => (holds ? mark : []))].join(" ")}>
      <div class="hole">
        {holds && faces.map((face, i) => <Card key={`${hand.hand} ${i} ${face}`} face={face} dim={dim(face)} />)}
      </div>
      <Plate name={setup.seats[index]!.name} bot={sitter?.bot} stack={seat.stack} />
      {toAct && room.clock && <Clock clock={room.clock} />}
      {tag && <span class="tag">{tag}</span>}
      {setup.button === index && (
        <span class="button" role="img" aria-label="dealer button">
          D
        </span>
      )}
      {seat.bet > 0 && <span class="bet">{chips(seat.bet)}</span>}
    </div>
  );
}

function status({ acted, folded, shown, stack, won }: Seat): string | undefined {
  if (won > 0) return `+${chips(won)}`;
  if (shown) return undefined;
  if (folded) return acted?.verb === "mucks" ? "Muck" : "Fold";
  return stack === 0 ? "All in" : acted && VERBS[acted.verb];
}

function Plate({ name, bot, stack }: { name: string; bot?: boolean; stack: number }) {
  return (
    <div class="plate" data-name={name} data-stack={stack}>
      <span class="name">
        <bdi>{name}</bdi>
        {bot && <small>bot</small>}
      </span>
      <b>{chips(stack)}</b>
    </div>
  );
}

function Clock({ clock }: { clock: NonNullable<RoomView["clock"]> }) {
  const [leftMs, setLeftMs] = useState(clock.leftMs);
  useEffect(() => {
    const end = performance.now() + clock.leftMs;
    const timer = setInterval(() => setLeftMs(end - performance.now()), 500);
    setLeftMs(clock.leftMs);
    return () => clearInterval(timer);
  }, [clock]);
  return <progress class={leftMs < 8000 ? "late" : ""} aria-label="Time to act" max={clock.fullMs} value={leftMs} />;
}
