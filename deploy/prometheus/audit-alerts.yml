# For `cutcard audit --follow --metrics`, scraped as the job cutcard-audit.
groups:
  - name: cutcard-audit
    rules:
      - alert: CutcardNotAttested
        expr: cutcard_audit_attestation_passed == 0
        labels: {severity: critical}
        annotations:
          summary: The log {{ $labels.origin }} fails attestation.
          runbook: docs/operator/runbook.md#a-log-fails-attestation
      - alert: CutcardHandsUnattested
        expr: delta(cutcard_audit_hands{state="unattested"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: No quote vouches for some recent hands of the log {{ $labels.origin }}.
          runbook: docs/operator/runbook.md#a-log-fails-attestation
      - alert: CutcardQuotesStale
        expr: time() - cutcard_audit_last_quote_time_seconds > 3600 and cutcard_audit_retired == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: No quote of the log {{ $labels.origin }} has passed for an hour.
          runbook: docs/operator/runbook.md#quotes-fail
      - alert: CutcardAuditStalled
        expr: up{job="cutcard-audit"} == 0 or cutcard_audit_valid == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The audit at {{ $labels.instance }} has stopped, or cannot decide.
          runbook: docs/operator/runbook.md#an-audit-or-a-hand-is-invalid
