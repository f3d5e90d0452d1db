// The player's choices, by touch or by key.

import { useLayoutEffect, useState } from "preact/hooks";
import type { Action, Choice } from "../game/actions.js";
import type { Player, Scene } from "../player/player.js";
import { isWinning } from "../player/strategy.js";
import type { Attempt } from "./app.js";
import { chips } from "./words.js";

interface Props {
  player: Player;
  scene: Scene;
  attempt: Attempt;
}

const BUTTONS = {
  folds: { id: "fold", label: "Fold", key: "F" },
  checks: { id: "check", label: "Check", key: "C" },
  calls: { id: "call", label: "Call", key: "C" },
  bets: { id: "raise", label: "Bet", key: "R" },
  "raises to": { id: "raise", label: "Raise to", key: "R" },
  mucks: { id: "muck", label: "Muck", key: "M" },
  shows: { id: "show", label: "Show", key: "S" },
};

export function Controls(props: Props) {
  const { room, hand, choices } = props.scene;
  // Each turn starts afresh, so that an amount or a click from the last one cannot carry over.
  if (choices.length > 0) return <Turn key={`${hand!.hand} ${hand!.history.length}`} {...props} />;
  if (!room.you?.out)
    return <p class="waiting">{hand?.terms.seat === undefined ? "You will be dealt in at the next hand." : ""}</p>;
  return (
    <p class="waiting">
      You are sitting out.
      <button id="sit-in" class="go" onClick={() => void props.attempt(props.player.tell({ do: "sit-in" }))}>
        Deal me in
      </button>
    </p>
  );
}

function Turn({ player, scene, attempt }: Props) {
  const { choices } = scene;
  const { position, mine, terms } = scene.hand!;
  const raise = choices[2] && "min" in choices[2] ? choices[2] : undefined;
  const [typed, setTyped] = useState(String(raise?.min));
  const [sent, setSent] = useState(false);
  const amount = Number(typed);
  const allowed = (choice: Choice): boolean =>
    choice !== raise || (Number.isInteger(amount) && amount >= raise.min && amount <= raise.max);
  const actionOf = (choice: Choice): Action =>
    "min" in choice ? { verb: choice.verb, chips: choice === raise ? amount : choice.min } : choice;

  const choose = (choice?: Choice): void => {
    if (!choice || sent || !allowed(choice)) return;
    setSent(true);
    void attempt(player.act(scene, actionOf(choice))).then(setSent);
  };

  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
      const key = event.key.toUpperCase();
      if (key === "A") event.preventDefault();
      if (key === "A") return document.querySelector<HTMLInputElement>("#amount")?.select();
      const enter = key === "ENTER" && (event.target as Element).matches("#amount, #slider");
      choose(enter ? raise : choices.find(({ verb }) => BUTTONS[verb].key === key));
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  // Nobody means to muck a winner.
  useLayoutEffect(() => {
    if (choices[1]?.verb === "shows" && isWinning(mine, position)) choose(choices[1]);
  }, []);

  const bet = Math.max(...position.seats.map(({ bet }) => bet));
  const potAfterCall = position.seats.reduce((sum, { paid }) => sum + paid, bet - position.seats[terms.seat!]!.bet);
  const sizes = { Min: 0, "½ pot": bet + Math.round(potAfterCall / 2), Pot: bet + potAfterCall, "All in": Infinity };
  const onInput = (event: Event): void => setTyped((event.target as HTMLInputElement).value);

  return (
    <fieldset class="turn" id="turn" disabled={sent} aria-label="Your turn">
      {raise && (
        <div class="sizing">
          {Object.entries(sizes).map(([label, size]) => (
            <button
              id={size === Infinity ? "all-in" : undefined}
              onClick={() => setTyped(String(Math.min(Math.max(size, raise.min), raise.max)))}
            >
              {label}
            </button>
          ))}
          <input
            id="slider"
            type="range"
            aria-label="Amount"
            min={raise.min}
            max={raise.max}
            value={amount}
            onInput={onInput}
          />
          <input
            id="amount"
            type="number"
            aria-label="Amount"
            aria-keyshortcuts="A"
            min={raise.min}
            max={raise.max}
            value={typed}
            onInput={onInput}
          />
        </div>
      )}
      <div class="choices">
        {choices.map((choice) => {
          const { id, label, key } = BUTTONS[choice.verb];
          const action = actionOf(choice);
          return (
            <button
              id={id}
              class={id}
              aria-keyshortcuts={key}
              disabled={!allowed(choice)}
              onClick={() => choose(choice)}
            >
              {label} {"chips" in action && (allowed(choice) ? chips(action.chips) : `${raise!.min}–${raise!.max}`)}
              <kbd aria-hidden="true">{key}</kbd>
            </button>
          );
        })}
      </div>
    </fieldset>
  );
}
