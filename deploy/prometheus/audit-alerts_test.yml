# promtool test rules audit-alerts_test.yml

rule_files: [audit-alerts.yml]

tests:
  - name: a failure
    interval: 1m
    input_series:
      - {series: 'cutcard_audit_attestation_passed{origin="bad"}', values: 1 0x10}
      - {series: 'cutcard_audit_attestation_passed{origin="good"}', values: 1x10}
    alert_rule_test:
      - alertname: CutcardNotAttested
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, origin: bad}
            exp_annotations:
              summary: The log bad fails attestation.
              runbook: docs/operator/runbook.md#a-log-fails-attestation

  - name: hands that a crash has left unattested, but not those of an old one
    interval: 1m
    input_series:
      - {series: 'cutcard_audit_hands{origin="bad",state="unattested"}', values: 0x4 7x5}
      - {series: 'cutcard_audit_hands{origin="good",state="unattested"}', values: 7x10}
      - {series: 'cutcard_audit_hands{origin="good",state="attested"}', values: 0+5x10}
    alert_rule_test:
      - alertname: CutcardHandsUnattested
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, origin: bad, state: unattested}
            exp_annotations:
              summary: No quote vouches for some recent hands of the log bad.
              runbook: docs/operator/runbook.md#a-log-fails-attestation

  - name: a log that has gone quiet, but not a retired one
    interval: 1m
    input_series:
      - {series: 'cutcard_audit_last_quote_time_seconds{origin="bad"}', values: 0x70}
      - {series: 'cutcard_audit_retired{origin="bad"}', values: 0x70}
      - {series: 'cutcard_audit_last_quote_time_seconds{origin="good"}', values: 0+60x70}
      - {series: 'cutcard_audit_retired{origin="good"}', values: 0x70}
      - {series: 'cutcard_audit_last_quote_time_seconds{origin="retired"}', values: 0x70}
      - {series: 'cutcard_audit_retired{origin="retired"}', values: 1x70}
    alert_rule_test:
      - {alertname: CutcardQuotesStale, eval_time: 59m, exp_alerts: []}
      - alertname: CutcardQuotesStale
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, origin: bad}
            exp_annotations:
              summary: No quote of the log bad has passed for an hour.
              runbook: docs/operator/runbook.md#quotes-fail

  - name: a follower that has ended, or cannot read its log
    interval: 1m
    input_series:
      - {series: 'up{job="cutcard-audit",instance="ended"}', values: 0x20}
      - {series: 'cutcard_audit_valid{instance="blind"}', values: 0x20}
      - {series: 'cutcard_audit_valid{instance="good"}', values: 1x15 0 1x4}
    alert_rule_test:
      - alertname: CutcardAuditStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: cutcard-audit, instance: ended}
            exp_annotations:
              summary: The audit at ended has stopped, or cannot decide.
              runbook: docs/operator/runbook.md#an-audit-or-a-hand-is-invalid
          - exp_labels: {severity: warning, instance: blind}
            exp_annotations:
              summary: The audit at blind has stopped, or cannot decide.
              runbook: docs/operator/runbook.md#an-audit-or-a-hand-is-invalid
