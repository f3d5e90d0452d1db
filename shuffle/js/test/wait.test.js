import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { Guard } from "cutcard";
import { Client } from "cutcard/client";
import { checkAnchor } from "../dist/anchor.js";
import { parseTrust } from "../dist/trust.js";
import { Log, Signer } from "./log.js";

const log = new Log();
const witness = new Signer("w.example", 4);
const trust = `log ${log.signer.vkey}\nwitness w ${witness.vkey}\nquorum w\n`;
const commit = log.add(log.hand(1).commit);
const cosigned = log.receipt(0, { signers: [log.signer, witness] });

const account = `0x${"aB".repeat(20)}`;
const anchor = { chain_id: 5, tx: "0x01", proof: commit.proof };
const input = `0x${Buffer.from(commit.proof.slice(commit.proof.indexOf(log.origin))).toString("hex")}`;
const tx = { from: account.toLowerCase(), to: account.toLowerCase(), input, blockNumber: "0x10" };

async function serve(t, answer) {
  const server = createServer(async (request, response) => {
    const body = await answer(request);
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

async function chain(t, answers) {
  const results = { eth_chainId: "0x5", eth_getTransactionByHash: tx, eth_blockNumber: "0x11", ...answers };
  return { rpc: await serve(t, async (request) => ({ result: results[(await json(request)).method] })), chainId: 5, account, confirmations: 2 };
}

test("the seed is drawn only once the commitment is witnessed and anchored", async (t) => {
  const draws = t.mock.method(crypto, "getRandomValues");
  const stages = [undefined, { commit, anchor }, { commit: cosigned }, { commit: cosigned, anchor }];
  const asked = [];
  const publisher = await serve(t, ({ url }) => stages[asked.push([url, draws.mock.callCount()]) - 1]);
  const guard = await Guard.open({ trust, table: "t", wait: { publisher, witnessed: true, anchored: await chain(t) } });
  const seeding = guard.seed(commit, { seat: 3 });
  const [{ evidence: meanwhile }] = await guard.reports();
  assert.deepEqual([meanwhile.player.seat, meanwhile.player.seed], [3, undefined]);
  await seeding;
  assert.deepEqual(asked, Array(4).fill(["/hands/t/1", 0]));
  const [{ evidence }] = await guard.reports();
  assert.deepEqual([evidence.commit, evidence.anchor], [cosigned, anchor]);
});

test("no seed is given when time runs out, or when the public sees another commitment", async (t) => {
  for (const [published, timeoutMs, reason] of [
    [commit, 100, /gave no seed/],
    [new Log().add(log.hand(1, { salt: "fork" }).commit), undefined, /two commitments/],
    [new Log().add(log.hand(2).commit), undefined, /another hand/],
  ]) {
    const publisher = await serve(t, () => ({ commit: published }));
    const guard = await Guard.open({ trust, table: "t", wait: { publisher, witnessed: true, timeoutMs } });
    await assert.rejects(guard.seed(commit, { seat: 0 }), reason);
    assert.equal((await guard.reports())[0].evidence.player.seed, undefined);
  }
});

test("a wait that could wait for nothing is refused", async () => {
  for (const witnessed of [true, false]) {
    await assert.rejects(Guard.open({ trust: log.trust, table: "t", wait: { publisher: "/", witnessed } }), RangeError);
  }
});

test("a game server waits once for a batch, and only its own cosigned entries end the wait", async (t) => {
  const batch = new Log();
  const receipts = ["a", "b", "a"].map((table) => batch.add(batch.hand(1, { table }).commit)).slice(0, 2);
  const [a, b, repeat] = [0, 1, 2].map((index) => batch.receipt(index, { signers: [batch.signer, witness] }));
  const proofsOf = (...list) => ({ proofs: list.map(({ proof }) => proof) });
  const stages = [undefined, {}, proofsOf(a), proofsOf(a, receipts[1]), proofsOf(b, a), proofsOf(repeat, b), proofsOf(a, b)];
  const asked = [];
  const publisher = await serve(t, async (request) => stages[asked.push([request.method, request.url, await json(request)]) - 1]);
  const client = await Client.open({ socket: "unused", trust });
  assert.deepEqual(await client.awaitWitnessed(publisher, receipts), [a, b]);
  assert.deepEqual(asked, stages.map(() => ["POST", "/proofs", { indexes: [0, 1] }]));
  await assert.rejects(client.awaitWitnessed(publisher, receipts, { timeoutMs: 50 }), { verdict: "undecided" });
  await assert.rejects(client.awaitWitnessed("publisher", receipts), RangeError);
  const unwitnessed = await Client.open({ socket: "unused", trust: log.trust });
  await assert.rejects(unwitnessed.awaitWitnessed(publisher, receipts), /quorum is not none/);
});

test("each part of an anchor is checked", async (t) => {
  const transaction = (change) => ({ eth_getTransactionByHash: change && { ...tx, ...change } });
  for (const [change, answers, reason] of [
    [{ chain_id: 1 }, {}, /another chain/],
    [{ proof: new Log().add("other\n").proof }, {}, /not in the signed log/],
    [{}, { eth_chainId: "0x1" }, /pinned chain/],
    [{}, transaction(null), /not in a block/],
    [{}, transaction({ blockNumber: null }), /not in a block/],
    [{}, transaction({ from: "0x02" }), /pinned account/],
    [{}, transaction({ to: null }), /pinned account/],
    [{}, transaction({ input: `${input}00` }), /does not carry/],
    [{}, { eth_blockNumber: "0x10" }, /deep enough/],
    [{}, { eth_blockNumber: undefined }, /deep enough/],
  ]) {
    await assert.rejects(checkAnchor({ commit, anchor: { ...anchor, ...change } }, await parseTrust(trust), await chain(t, answers)), reason);
  }
});
