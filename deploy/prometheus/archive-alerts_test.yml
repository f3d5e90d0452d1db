# promtool test rules archive-alerts_test.yml
rule_files: [archive-alerts.yml]
evaluation_interval: 5m
tests:
  - name: CutcardArchiveStale, once the leader's runs stop too
    interval: 5m
    input_series:
      - {series: 'cutcard_archive_last_success_timestamp_seconds{instance="standby"}', values: 0x120}
      - {series: 'cutcard_archive_last_success_timestamp_seconds{instance="leader"}', values: 0+300x48 14400x72}
    alert_rule_test:
      - {alertname: CutcardArchiveStale, eval_time: 6h, exp_alerts: []}
      - alertname: CutcardArchiveStale
        eval_time: 7h
        exp_alerts: &stale
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The archiver has not finished a run for two hours.
              runbook: docs/operator/runbook.md#the-archiver-fails

  - name: CutcardArchiveStale, if no run ever succeeded
    interval: 5m
    alert_rule_test:
      - {alertname: CutcardArchiveStale, eval_time: 1h, exp_alerts: *stale}

  - name: CutcardPruningHeld
    interval: 5m
    input_series:
      - {series: 'cutcard_archive_held_records{instance="leader"}', values: 256x100 0 256x400}
    alert_rule_test:
      - {alertname: CutcardPruningHeld, eval_time: 30h, exp_alerts: []}
      - alertname: CutcardPruningHeld
        eval_time: 34h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The daemon is keeping records that are old enough to be pruned.
              runbook: docs/operator/runbook.md#pruning-is-held-back
