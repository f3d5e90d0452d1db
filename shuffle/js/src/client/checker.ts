import { isDeepStrictEqual as same } from "node:util";
import type { Hex } from "../bytes.js";
import { cardName, dealPoker, DEFAULT_GAME, DECKS, HOLE_CARDS, MAX_DECKS, newShoe, type Game } from "../cards.js";
import { check } from "../errors.js";
import { verifyReceipt } from "../receipt.js";
import { parseCommit, parseDeal, parseReveal, type Commit, type Deal, type Step } from "../record.js";
import { deckSeed, seatHash, seededShuffle } from "../shuffle.js";
import type { Trust } from "../trust.js";
import { checkGenesis, checkSeeds } from "../verify.js";
import type { CommitParams, CommitReply, DealParams, DealReply, HandId, Op, RevealParams, RevealReply } from "./wire.js";

interface OpenHand {
  commit?: Commit;
  dealt?: { deal: Deal; deckSeed: Hex };
}

// Hands that another process closes would otherwise be remembered for ever.
const MAX_OPEN_HANDS = 65_536;

/** Checks that each reply is signed, is what was asked for, and agrees with the hand's earlier replies. */
export class Checker {
  readonly #open = new Map<string, OpenHand>();

  constructor(readonly trust: Trust) {}

  check(op: Op, reply: object): Promise<void> {
    if (op.op === "commit") return this.#commit(op, reply as CommitReply);
    if (op.op === "reveal") return this.#reveal(op, reply as RevealReply);
    return this.deal(op, reply as DealReply, op);
  }

  /** Without `params` it checks a deal that is being read again. */
  async deal(id: HandId, reply: DealReply, params?: DealParams): Promise<void> {
    const [deal] = await this.#read(id, reply, parseDeal);
    if (params) {
      const seats = (params.seats ?? []).map(async ({ seed }) => (typeof seed === "string" ? seatHash(deal.seedHash, seed) : null));
      check(same(deal.seats, await Promise.all(seats)), "the deal's receipt does not have the seeds that were sent");
      checkContext(deal, params);
    }
    const open = this.#remember(id);
    check(deal.seedHash === (open.commit ?? deal).seedHash, "the deal is for another commitment");
    check(reply.deck_seed === (open.dealt?.deckSeed ?? reply.deck_seed), "the appliance gave two decks for one hand");
    await checkCards(reply, open.commit ?? apparentGame(reply), deal.seats.length);
    open.dealt = { deal, deckSeed: reply.deck_seed };
  }

  async #commit(op: HandId & CommitParams, reply: CommitReply): Promise<void> {
    const [commit, origin] = await this.#read(op, reply, parseCommit);
    const isAsked = (["deck", "decks", "layout"] as const).every((name) => commit[name] === (op[name] ?? DEFAULT_GAME[name]));
    check(isAsked && commit.seedHash === reply.seed_hash, "the commit's receipt is for another game or seed");
    checkContext(commit, op);
    await checkGenesis(commit, origin);
    const open = this.#remember(op);
    check(same(commit, (open.commit ??= commit)), "the appliance signed two commitments for one hand");
  }

  async #reveal(op: HandId & RevealParams, reply: RevealReply): Promise<void> {
    const [reveal] = await this.#read(op, reply, parseReveal);
    const { serverSeed, prevSeed, outcome } = reveal;
    check(same([reply.server_seed, reply.prev_seed, reply.outcome], [serverSeed, prevSeed, outcome]), "the reveal differs from its receipt");
    check(reveal.voidReason === (op.void ?? undefined), "the hand closed in another way than was asked");
    checkContext(reveal, op);
    const { commit, dealt } = this.#open.get(key(op)) ?? {};
    if (commit) await checkSeeds(reveal, commit);
    if (dealt) {
      const follows = dealt.deckSeed === (await deckSeed(serverSeed, prevSeed, dealt.deal.seats));
      check(follows && outcome !== "unused", "the deck that was dealt does not follow from the reveal");
    }
    this.#open.delete(key(op));
  }

  async #read<S extends Step>(id: HandId, reply: HandId & { receipt: unknown }, parse: (record: string) => S): Promise<[S, origin: string]> {
    const { record, checkpoint } = await verifyReceipt(reply.receipt, this.trust);
    const step = parse(record);
    check(key(step) === key(id) && key(reply) === key(id), "the reply is for another hand");
    return [step, checkpoint.origin];
  }

  #remember(id: HandId): OpenHand {
    const open = this.#open.get(key(id)) ?? {};
    this.#open.set(key(id), open);
    if (this.#open.size > MAX_OPEN_HANDS) this.#open.delete(this.#open.keys().next().value as string);
    return open;
  }
}

const key = ({ table, hand }: HandId): string => `${table} ${hand}`;

function checkContext(step: Step, params: { context?: Hex }): void {
  check(step.context === params.context?.toLowerCase(), "the receipt does not have the context that was sent");
}

/** The game that a reply claims, for a hand that was committed before this client started. */
function apparentGame({ cards, seats }: DealReply): Game {
  const distinct = new Set(cards).size;
  const deck = DECKS.find((name) => newShoe(name).length === distinct);
  const decks = deck ? cards.length / distinct : 0;
  check(deck && Number.isInteger(decks) && decks <= MAX_DECKS, "the deal's cards are not a whole shoe");
  return { deck, decks, layout: !seats?.length ? "shoe" : seats[0]?.length === HOLE_CARDS.omaha ? "omaha" : "holdem" };
}

async function checkCards(reply: DealReply, { deck, decks, layout }: Game, seats: number): Promise<void> {
  check(/^[0-9a-f]{64}$/.test(reply.deck_seed), "the deal has no deck seed");
  const cards = (await seededShuffle(reply.deck_seed, deck, decks)).map(cardName);
  check(same(reply.cards, cards), "the deal's cards do not follow from its deck seed");
  if (layout === "shoe") return;
  check(same({ seats: reply.seats, board: reply.board }, dealPoker(cards, layout, seats)), "the deal's seats or board are not its cards");
}
