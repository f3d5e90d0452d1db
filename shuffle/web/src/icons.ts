import type { Verdict } from "./engine";

const RING = "M12 2.5a9.5 9.5 0 1 0 0 19a9.5 9.5 0 0 0 0-19z";

// Each verdict has a shape of its own, so that none depends on colour.
const OUTLINES: Record<Verdict, string> = {
  valid: `${RING}M7.5 12.5l3 3l6-6.5`,
  open: `${RING}M12 7v5.3l3.4 2`,
  undecided: "M12 1.5L22.5 12L12 22.5L1.5 12zM9.6 9.9a2.4 2.4 0 1 1 3.6 2.1c-.8.5-1.2.8-1.2 1.6M12 16.4v.1",
  invalid: "M8 2.5h8L21.5 8v8L16 21.5H8L2.5 16V8zM8.7 8.7l6.6 6.6M15.3 8.7l-6.6 6.6",
  unreadable: "M5 2.5h9l5 5v14H5zM14 2.5v5h5M8.5 13h2M13.5 13h2M8.5 17h4",
  unsigned: "M4 3.5h16v17H4zM8.5 10h7M8.5 14h7",
};

export function icon(verdict: Verdict): SVGElement {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", OUTLINES[verdict]);
  return svg;
}
