import { check, checkRange } from "../errors.js";
import type { Feed } from "../facedown/feed.js";
import { checkFaceDown } from "../facedown/verify.js";
import type { FaceDownFile } from "../handfile.js";
import type { Trust } from "../trust.js";
import { FaceDownChecker } from "./facedown-checker.js";
import type {
  CloseReply,
  DrawReply,
  FaceDownCommitReply,
  FaceDownDealReply,
  FaceDownOp,
  FaceDownReplies,
  Params,
} from "./facedown-wire.js";
import { handKey, handPath, Steps } from "./steps.js";
import type { Transport } from "./transport.js";

type Results<Ops extends readonly FaceDownOp[]> = { -readonly [I in keyof Ops]: FaceDownReplies[Ops[I]["op"]] | Error };

/**
 * The steps of face-down hands, batched, retried and checked as the others are. Store the replies: once the
 * table's next hand has closed, a repeat gives only `table`, `hand` and `receipt`.
 */
export class FaceDownClient {
  readonly #checker: FaceDownChecker;
  readonly #steps: Steps<FaceDownOp>;

  constructor(transport: Transport, trust: Trust) {
    this.#checker = new FaceDownChecker(transport, trust);
    this.#steps = new Steps(transport, this.#checker);
  }

  commit(table: string, hand: number, params: Params["commit"]): Promise<FaceDownCommitReply> {
    return this.#steps.one({ ...params, op: "commit", table, hand });
  }

  deal(table: string, hand: number, params: Params["deal"]): Promise<FaceDownDealReply> {
    return this.#steps.one({ ...params, op: "deal", table, hand });
  }

  draw(table: string, hand: number, draw: number, params: Params["draw"]): Promise<DrawReply> {
    return this.#steps.one({ ...params, op: "draw", table, hand, draw });
  }

  close(table: string, hand: number, params: Params["close"] = {}): Promise<CloseReply> {
    return this.#steps.one({ ...params, op: "close", table, hand });
  }

  /** Takes up to 1,024 steps, in order, in one round trip. Each succeeds or fails alone. */
  async batch<const Ops extends readonly FaceDownOp[]>(ops: Ops): Promise<Results<Ops>> {
    return (await this.#steps.batch(ops)) as Results<Ops>;
  }

  /** Reads a hand's deal again, as after a restart. */
  async dealt(table: string, hand: number): Promise<FaceDownDealReply> {
    const reply = await this.#checker.transport.get<FaceDownDealReply>(`${handPath(2, { table, hand })}/deal`);
    await this.#checker.step({ table, hand }, reply, ({ kind }) =>
      check(kind === "deal", "the reply is for another step"),
    );
    return reply;
  }

  /** Reads a draw again. */
  async drawn(table: string, hand: number, draw: number): Promise<DrawReply> {
    checkRange("draw", draw, 1, Number.MAX_SAFE_INTEGER);
    const reply = await this.#checker.transport.get<DrawReply>(`${handPath(2, { table, hand })}/draws/${draw}`);
    await this.#checker.step({ table, hand }, reply, (step) =>
      check(step.kind === "draw" && step.draw === draw, "the reply is for another step"),
    );
    return reply;
  }

  /** A hand's records so far, with the locks and the face-up cards while the appliance keeps its seed. */
  async handFile(table: string, hand: number): Promise<FaceDownFile> {
    const file = await this.#checker.transport.get<FaceDownFile>(handPath(2, { table, hand }));
    const checked = await checkFaceDown(file, this.#checker.trust);
    check(handKey(checked.hand) === handKey({ table, hand }), "the reply is for another hand");
    return file;
  }
}

/** What one seat may have of a hand's replies. Without a seat, it is what anyone may. */
export function feedFor(
  seat: number | undefined,
  {
    commit,
    steps,
    history,
  }: { commit: FaceDownCommitReply; steps: (FaceDownDealReply | DrawReply | CloseReply)[]; history: string },
): Feed {
  const forSeat = ({
    receipt,
    cards,
    seats,
  }: Partial<DrawReply> & Pick<DrawReply, "receipt">): Feed["steps"][number] => {
    const envelope = seat === undefined ? undefined : seats?.[seat]?.envelope;
    return { receipt, ...(cards && { cards }), ...(envelope && { envelope }) };
  };
  return { commit: commit.receipt, locks: commit.locks, steps: steps.map(forSeat), history };
}
