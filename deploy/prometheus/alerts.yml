# Alerts for cutcardd, scraped as the job "cutcard". See docs/reference/monitoring.md.
# critical: hands are being refused, or the store is at risk. warning: look within the day.
groups:
  - name: cutcard-dealing
    rules:
      - alert: CutcardDown
        expr: up{job="cutcard"} == 0 or absent(up{job="cutcard"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon is not being scraped.
          runbook: docs/operator/runbook.md#the-daemon-is-down
      - alert: CutcardRestarting
        expr: changes(cutcard_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The daemon keeps restarting.
          runbook: docs/operator/runbook.md#the-daemon-keeps-restarting
      # Leaves out what an operator chose, and the causes that have an alert of their own.
      - alert: CutcardNotReady
        expr: >-
          cutcard_ready == 0
          unless cutcard_standby == 1
          unless cutcard_paused == 1
          unless cutcard_retired == 1
          unless cutcard_hsm_up == 0
          unless cutcard_entropy_halted == 1
          unless cutcard_disk_free_bytes < cutcard_disk_reserve_bytes
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: New hands are refused.
          runbook: docs/operator/runbook.md#not-ready
      - alert: CutcardPaused
        expr: cutcard_paused == 1 unless cutcard_retired == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The appliance has been left paused.
          runbook: docs/operator/runbook.md#paused
      - alert: CutcardHandStranded
        expr: cutcard_oldest_open_hand_age_seconds > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A hand has been open for over an hour.
          runbook: docs/operator/runbook.md#a-hand-is-stranded

  - name: cutcard-hardware
    rules:
      - alert: CutcardHSMDown
        expr: cutcard_hsm_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The HSM is not answering, so no step can be taken.
          runbook: docs/operator/runbook.md#the-hsm-is-away
      - alert: CutcardHSMErrors
        expr: increase(cutcard_failures_total{part="hsm"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The HSM failed to sign.
          runbook: docs/operator/runbook.md#the-hsm-fails-to-sign
      - alert: CutcardHSMSlow
        expr: histogram_quantile(0.99, rate(cutcard_hsm_sign_seconds_bucket[5m])) > 0.512
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Signatures take over half a second.
          runbook: docs/operator/runbook.md#dealing-is-slow
      - alert: CutcardEntropyHalted
        expr: cutcard_entropy_halted == 1
        labels: {severity: critical}
        annotations:
          summary: An entropy source failed, and new hands wait for an operator.
          runbook: docs/operator/runbook.md#entropy-has-failed
      - alert: CutcardTPMDegraded
        expr: avg_over_time(cutcard_entropy_state{source="tpm",state="degraded"}[30m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The TPM is failing, all or some of the time.
          runbook: docs/operator/runbook.md#the-tpm-is-degraded
      - alert: CutcardStoreErrors
        expr: increase(cutcard_failures_total{part=~"store|mark"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A read or write of the {{ $labels.part }} failed.
          runbook: docs/operator/runbook.md#a-read-or-write-fails
      - alert: CutcardSyncSlow
        expr: histogram_quantile(0.99, rate(cutcard_sync_seconds_bucket[5m])) > 0.256
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Syncs of the {{ $labels.target }} take over a quarter of a second.
          runbook: docs/operator/runbook.md#dealing-is-slow
      - alert: CutcardDiskFull
        expr: cutcard_disk_free_bytes < cutcard_disk_reserve_bytes
        labels: {severity: critical}
        annotations:
          summary: Free space is below the reserve, so new hands are refused.
          runbook: docs/operator/runbook.md#the-disk-is-full
      - alert: CutcardDiskFilling
        expr: predict_linear(cutcard_disk_free_bytes[6h], 3 * 86400) < cutcard_disk_reserve_bytes
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Free space will reach the reserve within three days.
          runbook: docs/operator/runbook.md#the-disk-is-full
      - alert: CutcardClockBehind
        expr: cutcard_clock_behind_seconds > 0 or increase(cutcard_clock_clamped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The clock went back.
          runbook: docs/operator/runbook.md#the-clock-went-back
      - alert: CutcardClockLeapt
        expr: cutcard_clock_leap_seconds > 0
        labels: {severity: warning}
        annotations:
          summary: The clock leapt ahead, and waits for an operator.
          runbook: docs/operator/runbook.md#the-clock-leapt-ahead

  - name: cutcard-clients
    rules:
      - alert: CutcardUnavailableWhileReady
        expr: >-
          increase(cutcard_refusals_total{code="unavailable"}[5m]) > 0
          and on (job, instance) min_over_time(cutcard_ready[10m]) == 1
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: Client {{ $labels.client }} keeps getting 503 from an appliance that is ready.
          runbook: docs/operator/runbook.md#503-while-ready
      - alert: CutcardClientOverloaded
        expr: increase(cutcard_refusals_total{code="overloaded"}[5m]) > 0
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: Client {{ $labels.client }} keeps meeting a limit.
          runbook: docs/operator/runbook.md#a-client-is-overloaded
      - alert: CutcardQuoteFailing
        expr: cutcard_quote_failing == 1 or increase(cutcard_quote_failures_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A TPM quote could not be logged.
          runbook: docs/operator/runbook.md#quotes-fail
      - alert: CutcardForbidden
        expr: increase(cutcard_refusals_total{code="forbidden"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ or $labels.client "An unknown peer" }} was refused access.'
          runbook: docs/operator/runbook.md#a-client-is-forbidden
      - alert: CutcardConflict
        expr: increase(cutcard_refusals_total{code="conflict"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Client {{ $labels.client }} tried to take a step again with other parameters.
          runbook: docs/operator/runbook.md#a-step-conflicts
      - alert: CutcardManyVoids
        expr: >-
          sum without (outcome) (increase(cutcard_hands_total{outcome="voided"}[1h])) > 10
          and sum without (outcome) (increase(cutcard_hands_total{outcome="voided"}[1h]))
          > 0.01 * sum without (outcome) (increase(cutcard_hands_total{outcome=~"played|voided"}[1h]))
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the dealt hands of client {{ $labels.client }} were voided.
          runbook: docs/operator/runbook.md#many-hands-are-voided
      - alert: CutcardCertificateExpiring
        expr: cutcard_certificate_expiry_time_seconds - time() < 30 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A certificate of client {{ $labels.client }} expires within 30 days, or cannot be read.
          runbook: docs/engineer/remote.md#renew-a-certificate
