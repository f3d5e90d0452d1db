import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";
import { Client } from "cutcard/client";
import { Appliance } from "../../../shuffle/js/test/appliance.js";
import { Server } from "./rig.js";

const appliance = await new Appliance().start();
const client = await Client.open(appliance);
const server = await new Server(appliance).start();
after(() => {
  client.close();
  return Promise.all([server.stop(), appliance.remove()]);
});

test("a second server voids no live shoe, whether or not it gets its port", async (t) => {
  const { view } = await server.ask(randomUUID(), { do: "sit" });
  const blocked = await Object.assign(new Server(appliance), { port: server.port }).start();
  assert.match(await blocked.errors, /EADDRINUSE/);
  const beside = await new Server(appliance).start();
  t.after(() => beside.stop());
  assert.deepEqual((await client.table(view.table)).open, [{ hand: 1, state: "committed" }]);
});

test("an action that comes twice is taken once", async () => {
  const token = randomUUID();
  await server.ask(token, { do: "sit" });
  await server.ask(token, { do: "seed", seed: "lucky 7", turn: 0 });
  const [one, two] = await Promise.all([1, 2].map(() => server.ask(token, { do: "bet", bet: 10, turn: 1 })));
  assert.deepEqual([one, one.view.shoe.rounds.length], [two, 1]);
});

test("an idle seat is freed, and its shoe is revealed", async (t) => {
  const hasty = await new Server(appliance, { IDLE_MS: 1 }).start();
  t.after(() => hasty.stop());
  const token = randomUUID();
  const { view } = await hasty.ask(token, { do: "sit" });
  let reveal;
  while (!reveal) ({ reveal } = await client.handFile(view.table, 1));
  assert.match(reveal.record, /^outcome unused idle$/m);
  assert.deepEqual(await hasty.ask(token, { do: "look" }), {});
});

test("the server refuses what is not a play, and keeps its turn", async () => {
  const token = randomUUID();
  await server.ask(token, { do: "sit" });
  for (const request of [
    null, { do: "hit" }, { do: "dance" }, { do: "bet", bet: 10 }, { do: "next-shoe" }, { do: "seed" }, { do: "seed", seed: 5 }, { do: "seed", seed: "" },
  ]) {
    assert.deepEqual(await server.ask(token, request && { ...request, turn: 0 }), { status: 400 }, JSON.stringify(request));
  }
  assert.equal((await server.ask(token, { do: "look" })).view.turn, 0);
});
