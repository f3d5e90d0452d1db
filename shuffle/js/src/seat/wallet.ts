// A player's tickets at one table. This is a stored format: see VERSION in notebook.ts.

import type { Hex } from "../bytes.js";
import type { Ticket } from "../facedown/deck.js";
import { newTicket, type Keys } from "./secrets.js";

export interface Held extends Keys {
  /** Absent if the ticket came from another device before its seed was disclosed. */
  seed?: Hex;
  /** The one commit that the seed is for. It is stored before the seed leaves. */
  disclosedFor?: { id: Hex; hand: number };
  /** No longer offered to the game server, which may still hold it. */
  retired?: boolean;
}

export interface Wallet {
  /** Those that were made or used last come last. */
  tickets: Held[];
  exportKey?: Hex;
}

const OFFERED = 2;
const KEPT = 32;

const offered = ({ tickets }: Wallet): Held[] => tickets.filter(({ retired }) => !retired);

/** The next ticket and its spare, made if need be. */
export async function offer(wallet: Wallet): Promise<Ticket[]> {
  while (offered(wallet).length < OFFERED) wallet.tickets.push(await newTicket());
  // A ticket that is dropped takes its seed with it, so that seed can never be disclosed again.
  const old = wallet.tickets.filter(({ retired }) => retired).slice(0, -KEPT);
  wallet.tickets = wallet.tickets.filter((ticket) => !old.includes(ticket));
  return offered(wallet).map(({ pledge, key }) => ({ pledge, key }));
}

/**
 * Notes that a new commit has `seat` as the player's. If that is not the next ticket, the game server may have
 * spent that one in a commit which never came here, so it is retired too.
 */
export function spend(wallet: Wallet, seat: Partial<Ticket>): void {
  const offers = offered(wallet);
  const at = offers.findIndex(({ pledge }) => pledge === seat.pledge);
  for (const ticket of seat.pledge ? offers.slice(0, at + 1) : offers) ticket.retired = true;
  const isUsed = ({ key }: Held): boolean => key === seat.key;
  wallet.tickets = [...wallet.tickets.filter((ticket) => !isUsed(ticket)), ...wallet.tickets.filter(isUsed)];
}

/** A seed that is not yet bound to a commit stays behind: two devices could each disclose it for another. */
export const forAnotherDevice = ({ tickets }: Wallet): Held[] =>
  tickets.map((ticket) => ({ ...ticket, seed: ticket.disclosedFor && ticket.seed, retired: true }));

export function merge(wallet: Wallet, tickets: Held[]): void {
  for (const ticket of tickets) {
    const known = wallet.tickets.find(({ key }) => key === ticket.key);
    if (!known) wallet.tickets.push(ticket);
    else if (!known.seed) Object.assign(known, ticket);
  }
}
