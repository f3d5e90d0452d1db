// One player's client, with no screen: the page and the bots both play through it. All that the server says of a hand
// goes to the guard, and only what comes out of the guard is shown or acted on.

import { SeatGuard, type Rules, type SeatReport, type SeatView } from "cutcard/seat";
import { spell, type Action, type Choice } from "../game/actions.js";
import { replay, type Position } from "../game/replay.js";
import { parseSetup } from "../game/setup.js";
import { logName, type HandView, type Request, type RoomView } from "../messages.js";
import type { Send } from "cutcard-plumbing/connect.js";
import { Refusal } from "cutcard-plumbing/refusal.js";

/** How many missed hands to fetch after an absence. */
const CATCH_UP = 10;

/** Hold'em, as the guard asks about it. */
export const rules: Rules = ({ terms, history, cards }) => {
  const { due, foul } = replay(parseSetup(terms.setup), history, cards);
  return foul ? { foul } : { due: due.kind === "draw" ? due.moves : undefined, over: due.kind === "close" };
};

export interface Scene {
  room: RoomView;
  hand?: SeatView & { position: Position };
  /** Empty unless it is the player's turn and the guard lets them act. */
  choices: Choice[];
}

export const handOf = (view: SeatView): NonNullable<Scene["hand"]> => ({
  ...view,
  position: replay(parseSetup(view.terms.setup), view.history, view.cards),
});

export interface PlayerOptions {
  table: string;
  send: Send;
  guard: Omit<Parameters<typeof SeatGuard.open>[0], "table" | "rules">;
  onChange(player: Player): void;
  /** Called with each hand that is followed, also an earlier one. */
  onView?(view: SeatView): void;
  retryMs?: number;
}

export class Player {
  scene?: Scene;
  /** Why the latest attempt to keep up with the table failed, if it did. */
  trouble?: Error;
  readonly #stop = new AbortController();
  #latest?: number;
  /** An offer that the server has partly turned down, and that is no use making again. */
  #offered?: string;

  private constructor(
    readonly guard: SeatGuard,
    private readonly options: PlayerOptions,
  ) {}

  static async open(options: PlayerOptions): Promise<Player> {
    const guard = await SeatGuard.open({ ...options.guard, table: logName(options.table), rules });
    const player = new Player(guard, options);
    void player.#watch();
    return player;
  }

  stop(): void {
    this.#stop.abort();
    this.guard.close();
  }

  /** Acts on the scene that the player saw. If the hand has moved on since, the guard or the server refuses. */
  async act({ hand }: Scene, action: Action): Promise<void> {
    const { line, turn } = await this.guard.act(hand!.hand, spell(action), hand!.history.length);
    await this.tell({ do: "act", hand: hand!.hand, turn, line });
  }

  async leave(): Promise<void> {
    await this.tell({ do: "leave" });
    await this.guard.leave();
  }

  report({ hand, findings }: SeatReport): Promise<void> {
    return this.tell({ do: "report", hand, codes: findings.map(({ code }) => code) });
  }

  /** Sends a request until the server takes it or refuses it. */
  async tell(request: Request): Promise<void> {
    while (!this.#stop.signal.aborted) {
      try {
        return void (await this.#ask(request));
      } catch (error) {
        if (error instanceof Refusal) throw error;
        await this.#pause();
      }
    }
  }

  async #watch(): Promise<void> {
    for (let seen: string | undefined; !this.#stop.signal.aborted;) {
      try {
        const room = await this.#ask<RoomView>({ do: "watch", seen });
        await this.#take(room);
        seen = room.version;
      } catch (error) {
        if (this.#stop.signal.aborted) return;
        seen = undefined;
        this.trouble = error as Error;
        this.options.onChange(this);
        await this.#pause();
      }
    }
  }

  async #take(room: RoomView): Promise<void> {
    if (room.hand && room.hand.number !== this.#latest) await this.#catchUp(room.hand.number);
    const hand = room.hand && handOf(await this.#follow(room.hand));
    const due = hand?.position.due;
    const choices = hand?.mayAct && due?.kind === "action" && due.seat === hand.terms.seat ? due.choices : [];

    this.scene = { room, hand, choices };
    this.trouble = undefined;
    this.options.onChange(this);

    const seed = hand?.wantsSeed && room.you?.owesSeed && (await this.guard.disclose(hand.hand));
    if (seed) await this.#ask({ do: "seed", hand: hand.hand, seed }).catch(unlessRefused);
    // The tickets that the server holds at first may be another device's.
    if (room.you && (room.you.pledges.length < 2 || this.#offered === undefined)) await this.#offerTickets(room);
  }

  /** Follows earlier hands to their close: those left unfinished, and those dealt while the player was away. */
  async #catchUp(current: number): Promise<void> {
    const latest = this.#latest ?? Math.max(0, ...(await this.guard.reports()).map(({ hand }) => hand));
    const hands = new Set(await this.guard.unfinished());
    for (let hand = Math.max(latest + 1, current - CATCH_UP); latest > 0 && hand < current; hand++) hands.add(hand);
    await this.#fetch([...hands].filter((hand) => hand < current).sort((a, b) => a - b));
    this.#latest = current;
  }

  async #offerTickets({ hand, you }: RoomView): Promise<void> {
    const tickets = await this.guard.tickets();
    const offer = JSON.stringify([tickets, hand?.number, you?.pledges]);
    if (offer === this.#offered) return;
    const reply = await this.#ask<{ spent: number[] }>({ do: "tickets", tickets }).catch(unlessRefused);
    // The guard replaces a ticket only once it has seen the commit that used it.
    await this.#fetch(reply?.spent.filter((spent) => hand && spent < hand.number) ?? []);
    this.#offered = reply?.spent.length ? offer : "";
  }

  async #fetch(hands: number[]): Promise<void> {
    for (const hand of hands) {
      const view = await this.#ask<HandView>({ do: "hand", hand }).catch(unlessRefused);
      if (view) await this.#follow(view);
    }
  }

  async #follow({ number, setup, seat, feed }: HandView): Promise<SeatView> {
    const view = await this.guard.follow({ hand: number, seats: parseSetup(setup).seats.length, seat, setup }, feed);
    this.options.onView?.(view);
    return view;
  }

  async #ask<Reply>(request: Request): Promise<Reply> {
    return (await this.options.send({ ...request, table: this.options.table }, this.#stop.signal)) as Reply;
  }

  #pause(): Promise<void> {
    return new Promise((resolve) => setTimeout(resolve, this.options.retryMs ?? 500));
  }
}

function unlessRefused(error: unknown): undefined {
  if (!(error instanceof Refusal)) throw error;
  return undefined;
}
