import { isDeepStrictEqual as same } from "node:util";
import { isHex, type Bytes } from "../bytes.js";
import { check } from "../errors.js";
import { Chain, type Taken } from "../facedown/chain.js";
import { checkOpenings, readLocks, sameGame } from "../facedown/deck.js";
import { parseFaceDownCommit, parseFaceDownStep, recordId, sameMoves, type FaceDownStep } from "../facedown/record.js";
import { checkRecords } from "../facedown/verify.js";
import type { FaceDownFile } from "../handfile.js";
import type { Trust } from "../trust.js";
import { checkContext, readReply } from "./checker.js";
import type { CloseReply, DrawReply, FaceDownCommitReply, FaceDownOp, Params } from "./facedown-wire.js";
import { handKey, handPath, OpenHands, type Protocol } from "./steps.js";
import type { Transport } from "./transport.js";
import type { HandId } from "./wire.js";

interface OpenHand {
  chain: Chain;
  /** Absent once the appliance has forgotten the hand's seed. */
  locks?: Bytes;
  cut?: Promise<number[]>;
}

type StepReply = Pick<CloseReply, "table" | "hand" | "receipt"> & Partial<DrawReply & CloseReply>;

function isAsked(step: FaceDownStep, op: FaceDownOp): boolean {
  switch (op.op) {
    case "deal":
      return (
        step.kind === "deal" &&
        same(
          step.seeds,
          (op.seats ?? []).map(({ seed }) => seed ?? null),
        )
      );
    case "draw":
      return step.kind === "draw" && step.draw === op.draw && sameMoves(step.moves, op.moves);
    case "close":
      return (
        step.kind === "close" && step.voidReason === (op.void ?? undefined) && same(step.missing, op.missing ?? [])
      );
    case "commit":
      return false;
  }
}

/** Checks that each face-down reply is signed, is what was asked for, and follows the hand's records before. */
export class FaceDownChecker implements Protocol<FaceDownOp> {
  readonly version = 2;
  readonly hexMembers = ["context", "pledge", "key", "seed"];
  readonly #open = new OpenHands<OpenHand>();

  constructor(
    readonly transport: Transport,
    readonly trust: Trust,
  ) {}

  screen(op: FaceDownOp): void {
    if (op.op !== "commit" && op.op !== "deal") return;
    const fromPlayers: unknown[] = (op.seats ?? []).flatMap((seat: Record<string, unknown>) => Object.values(seat));
    if (!fromPlayers.every((hex) => hex === undefined || hex === null || isHex(hex))) {
      throw new RangeError("a seat's pledge, key and seed must each be 64 hex digits");
    }
  }

  async check(op: FaceDownOp, reply: object): Promise<void> {
    if (op.op === "commit") return this.#commit(op, reply as FaceDownCommitReply);
    await this.step(op, reply as StepReply, (step) => {
      check(isAsked(step, op), `the receipt is not of the ${op.op} that was sent`);
      checkContext(step, op);
    });
  }

  async step(id: HandId, reply: StepReply, checkAsked: (step: FaceDownStep) => void): Promise<void> {
    const [step, { record }] = await readReply(this.trust, id, reply, parseFaceDownStep);
    checkAsked(step);
    const entry = { record, id: await recordId(record) };
    const find = ({ chain }: OpenHand): Taken | undefined => chain.steps.find((taken) => taken.id === entry.id);
    let open = this.#open.get(handKey(id));
    if (!open || (!find(open) && open.chain.lastId !== step.after.id)) open = await this.#recall(id);
    const taken = find(open) ?? open.chain.add(entry);
    if (taken.kind !== "close") await checkCards(open, taken, reply);
    else check(taken.outcome === (reply.outcome ?? taken.outcome), "the close differs from its receipt");
    if (open.chain.close) this.#open.delete(handKey(id));
  }

  async #commit(op: HandId & Params["commit"], reply: FaceDownCommitReply): Promise<void> {
    const [commit, { record, index }] = await readReply(this.trust, op, reply, parseFaceDownCommit);
    const tickets = (seats: typeof op.seats = []): unknown =>
      seats.map(({ pledge, key }) => [pledge ?? null, key ?? null]);
    check(sameGame(commit, op) && commit.ref === (op.ref ?? undefined), "the commit's receipt is for another game");
    check(
      same(tickets(commit.seats), tickets(op.seats)),
      "the commit's receipt does not have the tickets that were sent",
    );
    checkContext(commit, op);
    const chain = new Chain({ record, id: await recordId(record) }, Number(index));
    const before = this.#open.get(handKey({ table: op.table, hand: op.hand - 1 }))?.chain;
    check(!before || before.id === commit.after?.id, "the commit does not follow the table's commit before");
    if (reply.locks === undefined)
      return check((await this.#recall(op)).chain.close, "the commit came without its locks");
    const locks = await readLocks(reply.locks, commit);
    const known = this.#open.get(handKey(op));
    check(chain.id === (known?.chain.id ?? chain.id), "the appliance signed two commits for one hand");
    this.#open.set(handKey(op), known ?? { chain, locks });
  }

  /** Fetches the records that this client did not see, as after a restart. They must go on from those that it did. */
  async #recall(id: HandId): Promise<OpenHand> {
    const file = await this.transport.get<FaceDownFile>(handPath(2, id));
    const { chain } = await checkRecords(file, this.trust);
    check(handKey(chain.commit) === handKey(id), "the reply is for another hand");
    const seen = this.#open.get(handKey(id))?.chain.lastId ?? chain.id;
    check(
      [chain, ...chain.steps].some((entry) => entry.id === seen),
      "the appliance signed two records for one step",
    );
    const open = { chain, ...(file.locks && { locks: await readLocks(file.locks, chain.commit) }) };
    this.#open.set(handKey(id), open);
    return open;
  }
}

/** Envelopes are for their seats to check: only they can open them. */
async function checkCards(open: OpenHand, step: Taken, { cards, seats }: StepReply): Promise<void> {
  const { chain, locks } = open;
  if (chain.close && !cards && !seats) return; // The appliance has forgotten the seed.
  check(locks && seats?.length === chain.commit.seats.length, "the reply does not have one entry for each seat");
  const deck = { names: chain.names, locks, cut: await (open.cut ??= chain.cut()) };
  await checkOpenings(deck, cards, step.faceUp);
  for (const [seat, { key }] of chain.commit.seats.entries()) {
    await checkOpenings(deck, seats[seat]?.cards, key ? [] : (step.faceDown[seat] ?? []));
  }
}
