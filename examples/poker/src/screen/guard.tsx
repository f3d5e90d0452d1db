// What the guard has to say. Its failures are evidence; its warnings could be lag, and are never called cheating.

import { evidenceJson, verifierLink } from "cutcard";
import type { SeatReport } from "cutcard/seat";
import { useMemo, useState } from "preact/hooks";
import type { Ledger } from "./ledger.js";
import { plural } from "./words.js";

const DISMISSED = "poker-dismissed";
const RECENT = 4;
const STATUS = { open: "In play", verified: "Verified", warning: "Noted", failed: "Cheated" };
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

/** The latest hand that was cheated in, or whose cards never came, until the player dismisses it. */
export function Alarm({ ledger }: { ledger: Ledger }) {
  const [dismissed, setDismissed] = useState(() => localStorage.getItem(DISMISSED));
  const report = ledger.reports.find(
    ({ status, findings }) => status === "failed" || findings.some(({ code }) => code === "unopened"),
  );
  if (!report) return null;
  const alarm = `${report.status} ${report.evidence.commit.record}`;
  if (alarm === dismissed) return null;
  const dismiss = (): void => {
    localStorage.setItem(DISMISSED, alarm);
    setDismissed(alarm);
  };
  const failed = report.status === "failed";
  return (
    <div class={`alarm ${report.status}`} id="alarm" role="alert">
      <h2>
        {failed
          ? `Your guard caught the house cheating in hand ${report.hand}`
          : `Your cards did not come in hand ${report.hand}`}
      </h2>
      <Findings report={report} only={failed ? "failure" : "warning"} />
      <p class="links">
        <Links report={report} ledger={ledger} />
        <button id="dismiss" onClick={dismiss}>
          Dismiss
        </button>
      </p>
    </div>
  );
}

export function Verdict({ ledger }: { ledger: Ledger }) {
  const caught = ledger.reports.filter(({ status }) => status === "failed").length;
  return (
    <span class={`verdict ${caught ? "failed" : ""}`} id="verdict">
      {caught ? `Cheated in ${plural(caught, "hand")}` : "No cheating found"}
    </span>
  );
}

export function GuardPanel({ ledger }: { ledger: Ledger }) {
  const { reports, tally } = ledger;
  const listed = reports.filter(({ findings }, i) => i < RECENT || findings.length > 0);
  const lag = Object.entries(tally.findings).filter(([code, count]) => code in LAG && count > 0);
  return (
    <>
      <p>It has checked {plural(tally.hands, "hand")} in this browser.</p>
      {reports[0]?.development && <p class="hint">This is a development appliance, for play money only.</p>}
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
        {listed.map((report) => (
          <li key={report.hand} data-hand={report.hand} data-status={report.status}>
            <p class="links">
              <b>Hand {report.hand}</b> <span class={`status ${report.status}`}>{STATUS[report.status]}</span>{" "}
              <Links report={report} ledger={ledger} />
            </p>
            <Findings report={report} />
          </li>
        ))}
      </ol>
    </>
  );
}

function Findings({ report, only }: { report: SeatReport; only?: string }) {
  const findings = report.findings.filter(({ severity }) => !only || severity === only);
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

function Links({ report: { evidence, table, hand }, ledger }: { report: SeatReport; ledger: Ledger }) {
  const link = useMemo(() => verifierLink(ledger.verifier, evidence), [evidence]);
  const file = useMemo(() => `data:application/json,${encodeURIComponent(evidenceJson(evidence))}`, [evidence]);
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
