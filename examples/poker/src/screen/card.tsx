// Suits are drawn, since phones turn the characters into emoji.
const SUITS: Record<string, [name: string, path: string]> = {
  s: [
    "spades",
    "M12 1C9 6 2 9 2 14a4.7 4.7 0 0 0 8.7 2.5C10.5 19 9.7 21 8 23h8c-1.7-2-2.5-4-2.7-6.5A4.7 4.7 0 0 0 22 14c0-5-7-8-10-13z",
  ],
  h: ["hearts", "M12 22.5C9 17.5 1.5 13 1.5 7.5A5.4 5.4 0 0 1 12 6a5.4 5.4 0 0 1 10.5 1.5C22.5 13 15 17.5 12 22.5z"],
  d: ["diamonds", "M12 1q4 6 9 11-5 5-9 11-4-6-9-11 5-5 9-11z"],
  c: [
    "clubs",
    "M8.4 9.4a5 5 0 1 1 7.2 0 5 5 0 1 1-2.3 7.2c.2 2.4 1 4.4 2.7 6.4H8c1.7-2 2.5-4 2.7-6.4a5 5 0 1 1-2.3-7.2z",
  ],
};
const RANKS: Record<string, string> = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };

/** A face such as "Th", or without one a back. */
export function Card({ face, dim }: { face?: string; dim?: boolean }) {
  if (!face) return <span class="card back" role="img" aria-label="face-down card" />;
  const [rank, suit] = [face[0]!, face[1]!];
  const [name, path] = SUITS[suit]!;
  return (
    <span
      class={`card ${name} ${dim ? "dim" : ""}`}
      role="img"
      aria-label={`${RANKS[rank] ?? rank} of ${name}`}
      data-card={face}
    >
      <b>{rank === "T" ? "10" : rank}</b>
      <svg viewBox="0 0 24 24">
        <path d={path} />
      </svg>
    </span>
  );
}
