// The guard checks each hand from the stacks that it began with. This tells the player if theirs changed in between.
// That is no accusation: a player who has lost everything, or who sits down again, gets other chips.

import type { SeatView } from "cutcard/seat";
import { useEffect, useState } from "preact/hooks";
import { handOf, type Player } from "../player/player.js";
import type { Ledger } from "./ledger.js";
import { chips } from "./words.js";

export function useChipsNotice({ guard, scene }: Player, { reports }: Ledger): string {
  const now = scene?.hand;
  const played = reports.find(({ hand, evidence }) => hand < (now?.hand ?? 0) && evidence.player.seat !== undefined);
  const [last, setLast] = useState<SeatView>();
  useEffect(() => void (played && guard.view(played.hand).then(setLast)), [played]);
  if (now?.terms.seat === undefined || now.board.length > 0) return "";
  if (!last?.outcome || last.hand !== played?.hand || played.status === "failed") return "";

  const { seats, setup } = handOf(last).position;
  const had = last.outcome === "played" ? seats[last.terms.seat!]!.stack : setup.seats[last.terms.seat!]!.chips;
  const has = now.position.setup.seats[now.terms.seat]!.chips;
  if (had === has) return "";
  return `You ended hand ${last.hand} with ${chips(had)} chips, and begin this one with ${chips(has)}.`;
}
