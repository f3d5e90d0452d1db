// The form of bare seeds.
import { byId, el, onSubmit, VERBATIM } from "./dom";
import type { Seeds } from "./engine";

function seatRow(number: number): HTMLElement {
  const name = `Seat ${String(number)}`;
  return el(
    "li",
    { class: "inline" },
    el("label", { class: "grow" }, name, el("input", { ...VERBATIM, placeholder: "No seed" })),
    el("select", { "aria-label": `${name} is given as` }, el("option", { value: "text" }, "as text"), el("option", { value: "hash" }, "as its hash")),
  );
}

export function onSeeds(act: (seeds: Seeds) => void): void {
  const text = (id: string): string => byId(id, HTMLInputElement).value;
  const choice = (id: string): string => byId(id, HTMLSelectElement).value;
  const count = byId("seat-count", HTMLInputElement);
  const rows = byId("seat-rows", HTMLElement);
  const resize = (): void => {
    if (!count.validity.valid) return;
    while (rows.children.length < count.valueAsNumber) rows.append(seatRow(rows.children.length));
    // Rows are hidden, not removed: typing 12 passes through 1.
    rows.querySelectorAll("li").forEach((row, number) => (row.hidden = number >= count.valueAsNumber));
  };
  count.addEventListener("input", resize);
  resize();
  onSubmit(byId("seeds-form", HTMLFormElement), () => {
    act({
      serverSeed: text("server-seed"),
      commitment: text("commitment"),
      prevSeed: text("prev-seed"),
      origin: text("first-origin"),
      table: text("first-table"),
      game: { deck: choice("deck"), decks: Number(text("decks")), layout: choice("layout") },
      seats: Array.from(rows.querySelectorAll("li:not([hidden])"), (row) => ({
        text: row.querySelector("input")?.value ?? "",
        isHash: row.querySelector("select")?.value === "hash",
      })),
    });
  });
}
