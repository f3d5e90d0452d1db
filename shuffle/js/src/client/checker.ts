import { isDeepStrictEqual as same } from "node:util";
import type { Hex } from "../bytes.js";
import { cardName, dealPoker, DEFAULT_GAME, type Game } from "../cards.js";
import { check } from "../errors.js";
import { checkGenesis, checkHand, checkSeeds, type Hand } from "../hand.js";
import type { HandFile } from "../handfile.js";
import { verifyReceipt, type Logged } from "../receipt.js";
import { parseCommit, parseDeal, parseReveal, type Commit, type Deal, type Step } from "../record.js";
import { deckSeed, seatHash, seedBytes, seededShuffle } from "../shuffle.js";
import type { Trust } from "../trust.js";
import { handKey, handPath, OpenHands, type Protocol } from "./steps.js";
import type { Transport } from "./transport.js";
import type {
  CommitParams,
  CommitReply,
  DealParams,
  DealReply,
  HandId,
  Op,
  RevealParams,
  RevealReply,
} from "./wire.js";

interface OpenHand {
  commit: Commit;
  dealt?: { deal: Deal; deckSeed: Hex };
}

/** Checks that each reply of version 1 is signed, is what was asked for, and agrees with the hand's commit and deal. */
export class Checker implements Protocol<Op> {
  readonly version = 1;
  readonly hexMembers = ["context"];
  readonly #open = new OpenHands<OpenHand>();

  constructor(
    readonly transport: Transport,
    readonly trust: Trust,
  ) {}

  screen(op: Op): void {
    if (op.op === "deal")
      for (const { seed } of op.seats ?? []) if (seed !== undefined && seed !== null) seedBytes(seed);
  }

  check(op: Op, reply: object): Promise<void> {
    if (op.op === "commit") return this.#commit(op, reply as CommitReply);
    if (op.op === "reveal") return this.#reveal(op, reply as RevealReply);
    return this.deal(op, reply as DealReply, op);
  }

  /** Fetches a hand's file, and checks it. */
  async read(id: HandId): Promise<{ file: HandFile; hand: Hand }> {
    const file = await this.transport.get<HandFile>(handPath(1, id));
    const { hand } = await checkHand(file, this.trust);
    check(handKey(hand) === handKey(id), "the reply is for another hand");
    return { file, hand };
  }

  /** Without `params` it checks a deal that is being read again. */
  async deal(id: HandId, reply: DealReply, params?: DealParams): Promise<void> {
    const [deal] = await readReply(this.trust, id, reply, parseDeal);
    if (params) {
      const seats = (params.seats ?? []).map(async ({ seed }) =>
        typeof seed === "string" ? seatHash(deal.seedHash, seed) : null,
      );
      check(same(deal.seats, await Promise.all(seats)), "the deal's receipt does not have the seeds that were sent");
      checkContext(deal, params);
    }
    const open = await this.#recall(id);
    check(deal.seedHash === open.commit.seedHash, "the deal is for another commitment");
    check(reply.deck_seed === (open.dealt?.deckSeed ?? reply.deck_seed), "the appliance gave two decks for one hand");
    await checkCards(reply, open.commit, deal.seats.length);
    open.dealt = { deal, deckSeed: reply.deck_seed };
  }

  async #commit(op: HandId & CommitParams, reply: CommitReply): Promise<void> {
    const [commit, { checkpoint }] = await readReply(this.trust, op, reply, parseCommit);
    const isAsked = (["deck", "decks", "layout"] as const).every(
      (name) => commit[name] === (op[name] ?? DEFAULT_GAME[name]),
    );
    check(isAsked && commit.seedHash === reply.seed_hash, "the commit's receipt is for another game or seed");
    checkContext(commit, op);
    await checkGenesis(commit, checkpoint.origin);
    this.#remember(commit);
  }

  async #reveal(op: HandId & RevealParams, reply: RevealReply): Promise<void> {
    const [reveal] = await readReply(this.trust, op, reply, parseReveal);
    const { serverSeed, prevSeed, outcome } = reveal;
    check(
      same([reply.server_seed, reply.prev_seed, reply.outcome], [serverSeed, prevSeed, outcome]),
      "the reveal differs from its receipt",
    );
    check(reveal.voidReason === (op.void ?? undefined), "the hand closed in another way than was asked");
    checkContext(reveal, op);
    const { commit, dealt } = await this.#recall(op);
    await checkSeeds(reveal, commit);
    if (dealt) {
      const follows = dealt.deckSeed === (await deckSeed(serverSeed, prevSeed, dealt.deal.seats));
      check(follows && outcome !== "unused", "the deck that was dealt does not follow from the reveal");
    }
    this.#open.delete(handKey(op));
  }

  /** After a restart the commit is fetched, since no later step can be checked without it. */
  async #recall(id: HandId): Promise<OpenHand> {
    return this.#open.get(handKey(id)) ?? this.#remember((await this.read(id)).hand.commit);
  }

  #remember(commit: Commit): OpenHand {
    const open = this.#open.get(handKey(commit)) ?? { commit };
    check(same(commit, open.commit), "the appliance signed two commitments for one hand");
    this.#open.set(handKey(commit), open);
    return open;
  }
}

/** Checks that a reply's receipt is signed and is of this hand, and returns its record. */
export async function readReply<S extends Step>(
  trust: Trust,
  id: HandId,
  reply: HandId & { receipt: unknown },
  parse: (record: string) => S,
): Promise<[S, Logged]> {
  const logged = await verifyReceipt(reply.receipt, trust);
  const step = parse(logged.record);
  check(handKey(step) === handKey(id) && handKey(reply) === handKey(id), "the reply is for another hand");
  return [step, logged];
}

export function checkContext(step: Step, { context }: { context?: Hex }): void {
  check(step.context === (context ?? undefined), "the receipt does not have the context that was sent");
}

async function checkCards(reply: DealReply, { deck, decks, layout }: Game, seats: number): Promise<void> {
  check(/^[0-9a-f]{64}$/.test(reply.deck_seed), "the deal has no deck seed");
  const cards = (await seededShuffle(reply.deck_seed, deck, decks)).map(cardName);
  check(same(reply.cards, cards), "the deal's cards do not follow from its deck seed");
  if (layout === "shoe") return;
  check(
    same({ seats: reply.seats, board: reply.board }, dealPoker(cards, layout, seats)),
    "the deal's seats or board are not its cards",
  );
}
