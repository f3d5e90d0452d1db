import { toHex, utf8 } from "./bytes.js";
import { check } from "./errors.js";
import type { HandFile } from "./handfile.js";
import { parseProof } from "./proof.js";
import { verifyReceipt } from "./receipt.js";
import type { Trust } from "./trust.js";

/** Where anchors must be. All of it is the player's to pin; none of it comes from the hand file. */
export interface Chain {
  /** The JSON-RPC address of a node that the player trusts. */
  rpc: string;
  chainId: number;
  /** The publisher's account. */
  account: string;
  /** Blocks required, counting the anchor's own. The default is 1. */
  confirmations?: number;
}

interface Transaction {
  from: string;
  to: string | null;
  input: string;
  blockNumber: string | null;
}

async function call<T>({ rpc }: Chain, signal: AbortSignal, method: string, ...params: string[]): Promise<T | undefined> {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const response = await fetch(rpc, { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
  return ((await response.json()) as { result?: T | null }).result ?? undefined;
}

/** Resolves only if the file's anchor puts its commit on the chain, deep enough. */
export async function checkAnchor({ commit, anchor }: HandFile, trust: Trust, chain: Chain, signal: AbortSignal): Promise<void> {
  check(anchor, "the commitment has no anchor yet");
  const logged = parseProof(commit.proof);
  const anchored = await verifyReceipt({ record: commit.record, proof: anchor.proof }, trust, logged.checkpoint.origin);
  check(anchored.index === logged.index, "the anchor is for another entry of the log");
  check(anchor.chain_id === chain.chainId, "the anchor names another chain");
  check(Number(await call(chain, signal, "eth_chainId")) === chain.chainId, "the node is not on the pinned chain");

  const tx = await call<Transaction>(chain, signal, "eth_getTransactionByHash", anchor.tx);
  check(tx?.blockNumber, "the anchor is not in a block");
  const account = chain.account.toLowerCase();
  check(tx.from.toLowerCase() === account && tx.to?.toLowerCase() === account, "the anchor is not from the pinned account to itself");
  check(tx.input.toLowerCase() === `0x${toHex(utf8(anchored.checkpoint.note))}`, "the transaction does not carry the checkpoint");
  const depth = Number(await call(chain, signal, "eth_blockNumber")) - Number(tx.blockNumber) + 1;
  check(depth >= (chain.confirmations ?? 1), "the anchor is not yet deep enough");
}
