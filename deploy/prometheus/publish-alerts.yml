# Alerts for cutcard-publish, scraped as the job "cutcard-publish". See docs/reference/monitoring.md.
# critical: players cannot check new hands, or the log has forked. warning: look within the day.
groups:
  - name: cutcard-publish
    rules:
      - alert: CutcardPublisherDown
        expr: up{job="cutcard-publish"} == 0 or absent(up{job="cutcard-publish"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The publisher is not being scraped.
          runbook: docs/operator/runbook.md#the-publisher-is-down
      - alert: CutcardPublisherBehind
        expr: cutcard_publish_lag_seconds > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The public checkpoint is behind the appliance.
          runbook: docs/operator/runbook.md#the-public-log-is-behind
      - alert: CutcardLogForked
        expr: cutcard_publish_forked == 1
        labels: {severity: critical}
        annotations:
          summary: The appliance has signed two histories.
          runbook: docs/operator/runbook.md#the-log-has-forked
      - alert: CutcardApplianceClockAhead
        expr: cutcard_publish_clock_ahead_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records are dated in the publisher's future, so held reveals will come out late.
          runbook: docs/operator/runbook.md#the-clocks-disagree
      - alert: CutcardRetiredLogFailing
        expr: cutcard_publish_task_up{task="retired"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A retired log cannot be mended, or its reveals cannot be released.
          runbook: docs/operator/runbook.md#a-retired-log-is-failing
      - alert: CutcardWitnessFailing
        expr: cutcard_publish_witness_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A witness is not cosigning.
          runbook: docs/operator/runbook.md#a-witness-is-failing
      # Lengthen the offset if the pace and the confirmations take over half an hour.
      - alert: CutcardAnchorBehind
        expr: cutcard_publish_anchored_records < cutcard_publish_published_records offset 1h
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records have waited over an hour for an anchor.
          runbook: docs/operator/runbook.md#anchors-are-behind
      - alert: CutcardAnchorBlocked
        expr: cutcard_publish_anchor_blocked == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An anchor is waiting for funds or for a higher fee cap.
          runbook: docs/operator/runbook.md#an-anchor-is-blocked
      - alert: CutcardAnchorFundsLow
        expr: predict_linear(cutcard_publish_balance_wei[6h], 3 * 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At this rate the account will be empty within three days.
          runbook: docs/operator/runbook.md#an-anchor-is-blocked
      - alert: CutcardAnchorUndone
        expr: increase(cutcard_publish_anchors_undone_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A reorganisation undid a confirmed anchor.
          runbook: docs/operator/runbook.md#an-anchor-was-undone
      - alert: CutcardPublisherErrors
        expr: rate(cutcard_publish_requests_total{code=~"5.."}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The publisher is failing or turning away public requests.
          runbook: docs/operator/runbook.md#public-requests-fail
