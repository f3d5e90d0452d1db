// What the guard has to say. Its failures are evidence; its warnings could be lag, and are never called cheating.

import { evidenceJson } from "cutcard";
import type { SeatGuard, SeatReport } from "cutcard/seat";
import { useEffect, useState } from "preact/hooks";
import { plural } from "./words.js";

const RECENT = 5;
const STATUS = { open: "In play", verified: "Verified", warning: "Noted", failed: "Cheating caught" };
const LAG: Record<string, string> = {
  unopened: "Cards that did not come",
  "given-up": "Hands given up after your cut",
  "named-missing": "Seeds of yours that were called missing",
  "dropped-action": "Actions of yours that were not played",
  unclosed: "Hands not seen to close",
  unpublished: "Hands not found in the public log",
  unseen: "Hands that went on without you",
  uncut: "Hands that you did not cut",
  "foreign-ticket": "Hands dealt to another device",
  "unknown-escrow": "Hands with an unknown escrow key",
  skipped: "Gaps between hands",
  unreadable: "Messages that could not be read",
};

type Entry = SeatReport & { link: string };

export interface Ledger {
  /** Newest first: the recent hands, and all with findings. */
  entries: Entry[];
  tally: Awaited<ReturnType<SeatGuard["tally"]>>;
}

export function useLedger(guard: SeatGuard, version: number): Ledger {
  const [ledger, setLedger] = useState<Ledger>({ entries: [], tally: { hands: 0, findings: {} } });
  useEffect(() => {
    let current = true;
    void read(guard).then((ledger) => current && setLedger(ledger));
    return () => void (current = false);
  }, [guard, version]);
  return ledger;
}

async function read(guard: SeatGuard): Promise<Ledger> {
  const reports = (await guard.reports()).sort((a, b) => b.hand - a.hand);
  const listed = reports.filter(({ findings }, i) => i < RECENT || findings.length > 0);
  const entries = await Promise.all(listed.map(async (report) => ({ ...report, link: await guard.link(report.hand) })));
  return { entries, tally: await guard.tally() };
}

/** The latest hand that was cheated in, or whose cards never came, until the player dismisses it. */
export function Alarm({ ledger }: { ledger: Ledger }) {
  const [dismissed, setDismissed] = useState(0);
  const entry = ledger.entries.find(
    ({ status, findings }) => status === "failed" || findings.some(({ code }) => code === "unopened"),
  );
  if (!entry || entry.hand <= dismissed) return null;
  const failed = entry.status === "failed";
  return (
    <div class={`alarm ${entry.status}`} id="alarm" role="alert">
      <h2>
        {failed
          ? `Your guard caught the house cheating in hand ${entry.hand}`
          : `Your cards did not come in hand ${entry.hand}`}
      </h2>
      <Findings entry={entry} only={failed ? "failure" : "warning"} />
      <p class="links">
        <Links entry={entry} />
        <button id="dismiss" onClick={() => setDismissed(entry.hand)}>
          Dismiss
        </button>
      </p>
    </div>
  );
}

export function GuardPanel({ ledger: { entries, tally } }: { ledger: Ledger }) {
  const caught = entries.filter(({ status }) => status === "failed").length;
  const lag = Object.entries(tally.findings).filter(([code, count]) => code in LAG && count > 0);
  return (
    <>
      <p class={`verdict ${caught ? "failed" : ""}`} id="verdict">
        <b>{caught ? `Cheating caught in ${plural(caught, "hand")}` : "No cheating found"}</b>
        {plural(tally.hands, "hand")} checked in this browser
      </p>
      {entries[0]?.development && <p class="hint">Development appliance: play money only.</p>}
      {lag.length > 0 && (
        <div id="lag">
          <p class="hint">These could be lag, so they are only counted:</p>
          {lag.map(([code, count]) => (
            <p class="row" data-code={code}>
              {LAG[code]} <b>{count}</b>
            </p>
          ))}
        </div>
      )}
      <ol class="hands" id="hands">
        {entries.map((entry) => (
          <li key={entry.hand} data-hand={entry.hand} data-status={entry.status}>
            <p class="links">
              <b>Hand {entry.hand}</b> <span class={`status ${entry.status}`}>{STATUS[entry.status]}</span>{" "}
              <Links entry={entry} />
            </p>
            <Findings entry={entry} />
          </li>
        ))}
      </ol>
    </>
  );
}

function Findings({ entry, only }: { entry: Entry; only?: string }) {
  const findings = entry.findings.filter(({ severity }) => !only || severity === only);
  return (
    <>
      {findings.map(({ code, message }) => (
        <p class="finding" data-code={code}>
          {message}
        </p>
      ))}
    </>
  );
}

function Links({ entry: { link, evidence, table, hand } }: { entry: Entry }) {
  const file = `data:application/json,${encodeURIComponent(evidenceJson(evidence))}`;
  return (
    <>
      <a class="verify" href={link} target="_blank" rel="noreferrer" aria-label={`Verify hand ${hand}`}>
        Verify
      </a>
      <a class="save" href={file} download={`${table}-${hand}.json`} aria-label={`Save the evidence of hand ${hand}`}>
        Save evidence
      </a>
    </>
  );
}
