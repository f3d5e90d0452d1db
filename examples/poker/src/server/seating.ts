// Who is at a table between hands: chairs, chips, tickets and bots.

import { randomInt, randomUUID } from "node:crypto";
import type { Ticket } from "cutcard";
import { CHAIRS, isName, type Setup } from "../game/setup.js";
import { BUY_IN, type SitterView } from "../messages.js";
import { demand } from "cutcard-plumbing/refusal.js";
import { playerOf } from "cutcard-plumbing/serve.js";

const BLINDS = { smallBlind: 5, bigBlind: 10 };
const BOT_NAMES = ["Juniper", "Flint", "Clover", "Basalt", "Saffron", "Cobalt"];

export interface Sitter {
  player: string;
  name: string;
  chair?: number;
  chips: number;
  tickets: Ticket[];
  /** Set when their seed did not come. The next commit has this key and no pledge. */
  keyAlone?: string;
  outSince?: number;
  leaving?: boolean;
  botToken?: string;
}

export interface Seating {
  sitters: Sitter[];
  bigBlindChair: number;
  /** Chips brought to the table, less those taken away. It always equals the sum of the stacks. */
  bank: number;
}

export const viewOf = ({ name, chair, chips, botToken, outSince, leaving }: Sitter): SitterView => ({
  name,
  chair,
  chips,
  bot: botToken !== undefined,
  out: outSince !== undefined,
  leaving: leaving === true,
});

const people = ({ sitters }: Seating): Sitter[] => sitters.filter(({ botToken }) => !botToken);

export function sit(seating: Seating, player: string, typed: unknown, chips: number): void {
  const known = seating.sitters.find((sitter) => sitter.player === player);
  if (known) return void Object.assign(known, { leaving: false, outSince: undefined });

  const name = typeof typed === "string" ? typed.normalize().trim().replace(/\s+/g, " ") : "";
  demand(isName(name), "A name has 1 to 16 letters, digits, spaces, dots, hyphens or apostrophes.");
  demand(!seating.sitters.some((sitter) => sitter.name === name), "Someone at this table has that name.");
  demand(
    Number.isInteger(chips) && chips >= BUY_IN.min && chips <= BUY_IN.max,
    `Bring ${BUY_IN.min} to ${BUY_IN.max} chips.`,
  );
  demand(people(seating).length < CHAIRS, "This table is full.");
  add(seating, { player, name, chips, tickets: [] });
}

/** Frees the chairs of those who are gone, seats those who wait, and fills up to `fill` players with bots. */
export function arrange(seating: Seating, fill: number, isIdle: (sitter: Sitter) => boolean): void {
  for (const sitter of seating.sitters.filter((sitter) => sitter.leaving || isIdle(sitter))) remove(seating, sitter);

  const wanted = people(seating).length === 0 ? 0 : Math.max(0, fill - people(seating).length);
  const bots = seating.sitters.filter(({ botToken }) => botToken);
  for (const bot of bots.slice(wanted)) remove(seating, bot);
  for (let count = bots.length; count < wanted; count++) {
    const name = BOT_NAMES.find((name) => !seating.sitters.some((sitter) => sitter.name === name))!;
    const botToken = randomUUID();
    add(seating, { player: playerOf(botToken), name, chips: 100 * randomInt(4, 16), tickets: [], botToken });
  }

  for (const sitter of seating.sitters) {
    sitter.chair ??= freeChair(seating);
    if (sitter.chips > 0) continue;
    // It is play money.
    sitter.chips = BUY_IN.usual;
    seating.bank += BUY_IN.usual;
  }
}

/** Those who want the next hand, clockwise. Bots do not play by themselves. */
export function playing({ sitters }: Seating): Sitter[] {
  const players = sitters.filter(({ outSince }) => outSince === undefined).sort((a, b) => a.chair! - b.chair!);
  return players.some(({ botToken }) => !botToken) ? players : [];
}

export const hasTicket = ({ tickets, keyAlone }: Sitter): boolean => keyAlone !== undefined || tickets.length > 0;

export function takeTicket(sitter: Sitter): Partial<Ticket> {
  const key = sitter.keyAlone;
  sitter.keyAlone = undefined;
  return key ? { key } : sitter.tickets.shift()!;
}

/** The big blind moves one player on and the button follows, so nobody posts it twice running when others leave. */
export function nextSetup({ bigBlindChair }: Seating, players: Sitter[]): { setup: Setup; bigBlindChair: number } {
  const seats = players.map(({ name, chair, chips }) => ({ name, chair: chair!, chips }));
  const big = Math.max(
    0,
    seats.findIndex(({ chair }) => chair > bigBlindChair),
  );
  const button = (big + seats.length - (seats.length === 2 ? 1 : 2)) % seats.length;
  return { setup: { ...BLINDS, button, seats }, bigBlindChair: seats[big]!.chair };
}

function freeChair({ sitters }: Seating): number | undefined {
  // Across the table first, so that a few players face each other.
  return [0, 3, 2, 4, 1, 5].find((chair) => !sitters.some((sitter) => sitter.chair === chair));
}

function add(seating: Seating, sitter: Sitter): void {
  seating.sitters.push({ ...sitter, chair: freeChair(seating) });
  seating.bank += sitter.chips;
}

function remove(seating: Seating, sitter: Sitter): void {
  seating.sitters = seating.sitters.filter((other) => other !== sitter);
  seating.bank -= sitter.chips;
}
