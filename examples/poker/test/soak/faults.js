import { workerData } from "node:worker_threads";
import { seeded } from "../random.js";

/** Each fault comes at one in so many of its chances. */
export const FAULTS = {
  "lost request": 150,
  "lost reply": 150,
  "request sent twice": 150,
  "request repeated much later": 150,
  "slow seed": 40,
  "clock runs out": 60,
  "double click": 30,
  "second tab": 60,
  reload: 300,
  "player leaves": 100,
  "player sits out": 150,
  "lost reply from the appliance": 200,
  "server dies before a write": 1000,
  "server dies after a write": 1000,
  "appliance killed": 250,
};

export const random = seeded(workerData.seed);
export const counts = {};
export const count = (what, by = 1) => (counts[what] = (counts[what] ?? 0) + by);

const chances = {};

/** Also at its fifth chance, so that a short run has every kind. */
export function strikes(fault) {
  chances[fault] = (chances[fault] ?? 0) + 1;
  return (chances[fault] === 5 || random(FAULTS[fault]) === 0) && count(fault);
}
