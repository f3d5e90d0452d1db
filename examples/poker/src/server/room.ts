import { isTableName, type Request } from "../messages.js";
import { demand } from "cutcard-plumbing/refusal.js";
import type { Table } from "./table.js";

const MAX_TABLES = 100;

/** The tables, each opened when it is first asked for. */
export class Room {
  readonly #tables = new Map<string, Table>();

  constructor(private readonly open: (name: string) => Table) {}

  async answer(player: string, request: object): Promise<object> {
    const { table } = request as { table?: unknown };
    demand(isTableName(table), "A table's name has up to 32 of a-z, 0-9 and hyphens.");
    return this.table(table).answer(player, request as Request);
  }

  table(name: string): Table {
    const known = this.#tables.get(name);
    if (known && !known.stopped) return known;
    if (!known && this.#tables.size >= MAX_TABLES) this.#closeEmptyTable();
    const table = this.open(name);
    this.#tables.set(name, table);
    table.wake();
    return table;
  }

  #closeEmptyTable(): void {
    const empty = [...this.#tables.values()].find(({ state }) => state.sitters.length === 0);
    demand(empty, `All ${MAX_TABLES} tables are in use.`);
    empty.stop();
    this.#tables.delete(empty.name);
  }
}
