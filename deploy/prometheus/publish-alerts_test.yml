# promtool test rules publish-alerts_test.yml
# A series whose instance is not "bad" must raise nothing.
rule_files: [publish-alerts.yml]
tests:
  - name: CutcardPublisherDown
    interval: 1m
    input_series:
      - {series: 'up{instance="bad",job="cutcard-publish"}', values: 1 0x10}
      - {series: 'up{instance="good",job="cutcard-publish"}', values: 1 0 1x10}
    alert_rule_test:
      - {alertname: CutcardPublisherDown, eval_time: 2m, exp_alerts: []}
      - alertname: CutcardPublisherDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, job: cutcard-publish}
            exp_annotations:
              summary: The publisher is not being scraped.
              runbook: docs/operator/runbook.md#the-publisher-is-down

  - name: CutcardPublisherBehind
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_lag_seconds{instance="bad"}', values: 0+60x10}
      - {series: 'cutcard_publish_lag_seconds{instance="good"}', values: 0 0 90 0x10}
    alert_rule_test:
      - {alertname: CutcardPublisherBehind, eval_time: 2m, exp_alerts: []}
      - alertname: CutcardPublisherBehind
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: The public checkpoint is behind the appliance.
              runbook: docs/operator/runbook.md#the-public-log-is-behind

  - name: CutcardLogForked
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_forked{instance="bad"}', values: 0 1x5}
      - {series: 'cutcard_publish_forked{instance="good"}', values: 0x6}
    alert_rule_test:
      - {alertname: CutcardLogForked, eval_time: 0m, exp_alerts: []}
      - alertname: CutcardLogForked
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: The appliance has signed two histories.
              runbook: docs/operator/runbook.md#the-log-has-forked

  - name: CutcardWitnessFailing
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_witness_up{instance="bad",witness="w1"}', values: 0x30}
      - {series: 'cutcard_publish_witness_up{instance="good",witness="w1"}', values: 0x5 1x25}
    alert_rule_test:
      - {alertname: CutcardWitnessFailing, eval_time: 10m, exp_alerts: []}
      - alertname: CutcardWitnessFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, witness: w1}
            exp_annotations:
              summary: A witness is not cosigning.
              runbook: docs/operator/runbook.md#a-witness-is-failing

  - name: CutcardAnchorBehind
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_published_records{instance="bad"}', values: 10+10x90}
      - {series: 'cutcard_publish_published_records{instance="good"}', values: 10+10x90}
      - {series: 'cutcard_publish_anchored_records{instance="bad"}', values: 5x90}
      - {series: 'cutcard_publish_anchored_records{instance="good"}', values: 0+9x90}
      - {series: 'cutcard_publish_published_records{instance="idle"}', values: 7x90}
      - {series: 'cutcard_publish_anchored_records{instance="idle"}', values: 7x90}
    alert_rule_test:
      - {alertname: CutcardAnchorBehind, eval_time: 59m, exp_alerts: []}
      - alertname: CutcardAnchorBehind
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: Records have waited over an hour for an anchor.
              runbook: docs/operator/runbook.md#anchors-are-behind

  - name: CutcardAnchorBlocked
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_anchor_blocked{instance="bad",reason="funds"}', values: 1x20}
      - {series: 'cutcard_publish_anchor_blocked{instance="good",reason="funds"}', values: 1x3 0x17}
    alert_rule_test:
      - {alertname: CutcardAnchorBlocked, eval_time: 5m, exp_alerts: []}
      - alertname: CutcardAnchorBlocked
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, reason: funds}
            exp_annotations:
              summary: An anchor is waiting for funds or for a higher fee cap.
              runbook: docs/operator/runbook.md#an-anchor-is-blocked

  - name: CutcardAnchorFundsLow
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_balance_wei{instance="bad"}', values: 3000-1x90}
      - {series: 'cutcard_publish_balance_wei{instance="good"}', values: 9000-1x90}
    alert_rule_test:
      - {alertname: CutcardAnchorFundsLow, eval_time: 30m, exp_alerts: []}
      - alertname: CutcardAnchorFundsLow
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: At this rate the account will be empty within three days.
              runbook: docs/operator/runbook.md#an-anchor-is-blocked

  - name: CutcardAnchorUndone
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_anchors_undone_total{instance="bad"}', values: 0 0 1x5}
      - {series: 'cutcard_publish_anchors_undone_total{instance="good"}', values: 3x7}
    alert_rule_test:
      - {alertname: CutcardAnchorUndone, eval_time: 1m, exp_alerts: []}
      - alertname: CutcardAnchorUndone
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: A reorganisation undid a confirmed anchor.
              runbook: docs/operator/runbook.md#an-anchor-was-undone

  - name: CutcardPublisherErrors
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_requests_total{instance="bad",code="503"}', values: 0+5x20}
      - {series: 'cutcard_publish_requests_total{instance="good",code="503"}', values: 4x20}
      - {series: 'cutcard_publish_requests_total{instance="good",code="404"}', values: 0+50x20}
    alert_rule_test:
      - {alertname: CutcardPublisherErrors, eval_time: 5m, exp_alerts: []}
      - alertname: CutcardPublisherErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, code: "503"}
            exp_annotations:
              summary: The publisher is failing or turning away public requests.
              runbook: docs/operator/runbook.md#public-requests-fail

  - name: CutcardRetiredLogFailing
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_task_up{instance="bad",task="retired"}', values: 0x20}
      - {series: 'cutcard_publish_task_up{instance="good",task="retired"}', values: 1x20}
    alert_rule_test:
      - {alertname: CutcardRetiredLogFailing, eval_time: 14m, exp_alerts: []}
      - alertname: CutcardRetiredLogFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, task: retired}
            exp_annotations:
              summary: A retired log cannot be mended, or its reveals cannot be released.
              runbook: docs/operator/runbook.md#a-retired-log-is-failing

  - name: CutcardApplianceClockAhead
    interval: 1m
    input_series:
      - {series: 'cutcard_publish_clock_ahead_seconds{instance="bad"}', values: 3600x10}
      - {series: 'cutcard_publish_clock_ahead_seconds{instance="good"}', values: 2x10}
    alert_rule_test:
      - {alertname: CutcardApplianceClockAhead, eval_time: 4m, exp_alerts: []}
      - alertname: CutcardApplianceClockAhead
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: Records are dated in the publisher's future, so held reveals will come out late.
              runbook: docs/operator/runbook.md#the-clocks-disagree
