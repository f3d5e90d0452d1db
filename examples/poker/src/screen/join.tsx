import { BUY_IN } from "../messages.js";
import type { Player } from "../player/player.js";
import type { Attempt } from "./app.js";

export function Join({ player, attempt }: { player: Player; attempt: Attempt }) {
  const sit = (event: Event): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const typed = (form.get("name") as string).trim();
    localStorage.setItem("poker-name", typed);
    const name = typed || `Guest ${crypto.getRandomValues(new Uint8Array(1))[0]}`;
    void attempt(player.tell({ do: "sit", name, chips: Number(form.get("chips")) }));
  };
  return (
    <form class="join" onSubmit={sit}>
      <label>
        Name
        <input
          id="name"
          name="name"
          maxLength={16}
          placeholder="Guest"
          defaultValue={localStorage.getItem("poker-name") ?? ""}
          autofocus
        />
      </label>
      <label>
        Play chips
        <input
          id="chips"
          name="chips"
          type="number"
          min={BUY_IN.min}
          max={BUY_IN.max}
          defaultValue={String(BUY_IN.usual)}
          required
        />
      </label>
      <button id="sit" class="go">
        Take a seat
      </button>
    </form>
  );
}
