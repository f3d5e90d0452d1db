# promtool test rules alerts_test.yml
# A series whose instance is not "bad" must raise nothing.
rule_files: [alerts.yml]
tests:
  - name: a dead daemon
    interval: 1m
    input_series:
      - {series: 'up{instance="bad",job="cutcard"}', values: 1 0x5 1x5}
      - {series: 'up{instance="good",job="cutcard"}', values: 1x12}
      - {series: 'up{instance="other",job="node"}', values: 0x12}
    alert_rule_test:
      - {alertname: CutcardDown, eval_time: 1m, exp_alerts: []}
      - alertname: CutcardDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, job: cutcard}
            exp_annotations:
              summary: The daemon is not being scraped.
              runbook: docs/operator/runbook.md#the-daemon-is-down
      - {alertname: CutcardDown, eval_time: 8m, exp_alerts: []}

  - name: a job that is not configured
    interval: 1m
    input_series:
      - {series: 'up{instance="other",job="node"}', values: 1x5}
    alert_rule_test:
      - alertname: CutcardDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: cutcard}
            exp_annotations:
              summary: The daemon is not being scraped.
              runbook: docs/operator/runbook.md#the-daemon-is-down

  - name: three restarts, but not one
    interval: 1m
    input_series:
      - {series: 'cutcard_start_time_seconds{instance="bad"}', values: 0 60 120 180x40}
      - {series: 'cutcard_start_time_seconds{instance="good"}', values: 0 60x40}
    alert_rule_test:
      - {alertname: CutcardRestarting, eval_time: 2m, exp_alerts: []}
      - alertname: CutcardRestarting
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The daemon keeps restarting.
              runbook: docs/operator/runbook.md#the-daemon-keeps-restarting
      - {alertname: CutcardRestarting, eval_time: 40m, exp_alerts: []}

  - name: not ready, for a cause with no alert of its own
    interval: 1m
    input_series:
      - {series: 'cutcard_ready{instance="bad"}', values: 1 0x5}
      - {series: 'cutcard_ready{instance="good"}', values: 1x5}
      - {series: 'cutcard_paused{instance="bad"}', values: 0x5}
      - {series: 'cutcard_hsm_up{instance="bad"}', values: 1x5}
      - {series: 'cutcard_ready{instance="paused"}', values: 0x5}
      - {series: 'cutcard_paused{instance="paused"}', values: 1x5}
      - {series: 'cutcard_ready{instance="retired"}', values: 0x5}
      - {series: 'cutcard_retired{instance="retired"}', values: 1x5}
      - {series: 'cutcard_ready{instance="standby"}', values: 0x5}
      - {series: 'cutcard_standby{instance="standby"}', values: 1x5}
      - {series: 'cutcard_ready{instance="hsm"}', values: 0x5}
      - {series: 'cutcard_hsm_up{instance="hsm"}', values: 0x5}
      - {series: 'cutcard_ready{instance="entropy"}', values: 0x5}
      - {series: 'cutcard_entropy_halted{instance="entropy"}', values: 1x5}
      - {series: 'cutcard_ready{instance="disk"}', values: 0x5}
      - {series: 'cutcard_disk_free_bytes{instance="disk"}', values: 1x5}
      - {series: 'cutcard_disk_reserve_bytes{instance="disk"}', values: 2x5}
    alert_rule_test:
      - {alertname: CutcardNotReady, eval_time: 1m, exp_alerts: []}
      - alertname: CutcardNotReady
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: New hands are refused.
              runbook: docs/operator/runbook.md#not-ready

  - name: a forgotten pause
    interval: 1m
    input_series:
      - {series: 'cutcard_paused{instance="bad"}', values: 1x40}
      - {series: 'cutcard_paused{instance="good"}', values: 1x20 0x20}
      - {series: 'cutcard_paused{instance="retired"}', values: 1x40}
      - {series: 'cutcard_retired{instance="retired"}', values: 1x40}
    alert_rule_test:
      - {alertname: CutcardPaused, eval_time: 29m, exp_alerts: []}
      - alertname: CutcardPaused
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The appliance has been left paused.
              runbook: docs/operator/runbook.md#paused

  - name: a stranded hand
    interval: 1m
    input_series:
      - {series: 'cutcard_oldest_open_hand_age_seconds{instance="bad"}', values: 0+60x70}
      - {series: 'cutcard_oldest_open_hand_age_seconds{instance="good"}', values: 300x70}
    alert_rule_test:
      - {alertname: CutcardHandStranded, eval_time: 60m, exp_alerts: []}
      - alertname: CutcardHandStranded
        eval_time: 67m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: A hand has been open for over an hour.
              runbook: docs/operator/runbook.md#a-hand-is-stranded

  - name: an HSM that goes away and returns
    interval: 1m
    input_series:
      - {series: 'cutcard_hsm_up{instance="bad"}', values: 1 0x3 1x20}
      - {series: 'cutcard_hsm_up{instance="good"}', values: 1x25}
      - {series: 'cutcard_failures_total{instance="bad",part="hsm"}', values: 0 1x25}
      - {series: 'cutcard_failures_total{instance="good",part="hsm"}', values: 7x25}
    alert_rule_test:
      - {alertname: CutcardHSMDown, eval_time: 1m, exp_alerts: []}
      - alertname: CutcardHSMDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: The HSM is not answering, so no step can be taken.
              runbook: docs/operator/runbook.md#the-hsm-is-away
      - {alertname: CutcardHSMDown, eval_time: 6m, exp_alerts: []}
      - alertname: CutcardHSMErrors
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, part: hsm}
            exp_annotations:
              summary: The HSM failed to sign.
              runbook: docs/operator/runbook.md#the-hsm-fails-to-sign
      - {alertname: CutcardHSMErrors, eval_time: 20m, exp_alerts: []}
      - {alertname: CutcardStoreErrors, eval_time: 2m, exp_alerts: []}

  - name: slow signatures and syncs
    interval: 1m
    input_series:
      - {series: 'cutcard_hsm_sign_seconds_bucket{instance="bad",le="0.512"}', values: 0x20}
      - {series: 'cutcard_hsm_sign_seconds_bucket{instance="bad",le="1.024"}', values: 0+60x20}
      - {series: 'cutcard_hsm_sign_seconds_bucket{instance="bad",le="+Inf"}', values: 0+60x20}
      - {series: 'cutcard_hsm_sign_seconds_bucket{instance="good",le="0.512"}', values: 0+60x20}
      - {series: 'cutcard_hsm_sign_seconds_bucket{instance="good",le="1.024"}', values: 0+60x20}
      - {series: 'cutcard_hsm_sign_seconds_bucket{instance="good",le="+Inf"}', values: 0+60x20}
      - {series: 'cutcard_sync_seconds_bucket{instance="bad",target="mark",le="0.256"}', values: 0x20}
      - {series: 'cutcard_sync_seconds_bucket{instance="bad",target="mark",le="0.512"}', values: 0+60x20}
      - {series: 'cutcard_sync_seconds_bucket{instance="bad",target="mark",le="+Inf"}', values: 0+60x20}
      - {series: 'cutcard_sync_seconds_bucket{instance="good",target="mark",le="0.256"}', values: 0+60x20}
      - {series: 'cutcard_sync_seconds_bucket{instance="good",target="mark",le="0.512"}', values: 0+60x20}
      - {series: 'cutcard_sync_seconds_bucket{instance="good",target="mark",le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: CutcardHSMSlow, eval_time: 9m, exp_alerts: []}
      - alertname: CutcardHSMSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: Signatures take over half a second.
              runbook: docs/operator/runbook.md#dealing-is-slow
      - {alertname: CutcardSyncSlow, eval_time: 9m, exp_alerts: []}
      - alertname: CutcardSyncSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, target: mark}
            exp_annotations:
              summary: Syncs of the mark take over a quarter of a second.
              runbook: docs/operator/runbook.md#dealing-is-slow

  - name: an entropy halt
    interval: 1m
    input_series:
      - {series: 'cutcard_entropy_halted{instance="bad"}', values: 0 1x3 0x3}
      - {series: 'cutcard_entropy_halted{instance="good"}', values: 0x8}
    alert_rule_test:
      - alertname: CutcardEntropyHalted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: An entropy source failed, and new hands wait for an operator.
              runbook: docs/operator/runbook.md#entropy-has-failed
      - {alertname: CutcardEntropyHalted, eval_time: 6m, exp_alerts: []}

  - name: a TPM that stays away, but not one failed read
    interval: 1m
    input_series:
      - {series: 'cutcard_entropy_state{instance="bad",source="tpm",state="degraded"}', values: 0x30 1x30}
      - {series: 'cutcard_entropy_state{instance="good",source="tpm",state="degraded"}', values: 0x30 1 0x30}
    alert_rule_test:
      - {alertname: CutcardTPMDegraded, eval_time: 33m, exp_alerts: []}
      - alertname: CutcardTPMDegraded
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, source: tpm, state: degraded}
            exp_annotations:
              summary: The TPM is failing, all or some of the time.
              runbook: docs/operator/runbook.md#the-tpm-is-degraded

  - name: a TPM that comes and goes
    interval: 1m
    input_series:
      - {series: 'cutcard_entropy_state{instance="bad",source="tpm",state="degraded"}', values: 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1}
    alert_rule_test:
      - alertname: CutcardTPMDegraded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, source: tpm, state: degraded}
            exp_annotations:
              summary: The TPM is failing, all or some of the time.
              runbook: docs/operator/runbook.md#the-tpm-is-degraded

  - name: failed writes
    interval: 1m
    input_series:
      - {series: 'cutcard_failures_total{instance="bad",part="store"}', values: 0 1x25}
      - {series: 'cutcard_failures_total{instance="bad",part="mark"}', values: 0 1x25}
      - {series: 'cutcard_failures_total{instance="good",part="store"}', values: 3 0x25}
    alert_rule_test:
      - alertname: CutcardStoreErrors
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, part: store}
            exp_annotations:
              summary: A read or write of the store failed.
              runbook: docs/operator/runbook.md#a-read-or-write-fails
          - exp_labels: {severity: critical, instance: bad, part: mark}
            exp_annotations:
              summary: A read or write of the mark failed.
              runbook: docs/operator/runbook.md#a-read-or-write-fails
      - {alertname: CutcardStoreErrors, eval_time: 20m, exp_alerts: []}
      - {alertname: CutcardHSMErrors, eval_time: 2m, exp_alerts: []}

  - name: a disk that fills
    interval: 1m
    input_series:
      - {series: 'cutcard_disk_free_bytes{instance="bad"}', values: 1000-5x190}
      - {series: 'cutcard_disk_reserve_bytes{instance="bad"}', values: 100x190}
      - {series: 'cutcard_disk_free_bytes{instance="good"}', values: 100000-5x190}
      - {series: 'cutcard_disk_reserve_bytes{instance="good"}', values: 100x190}
    alert_rule_test:
      - {alertname: CutcardDiskFilling, eval_time: 50m, exp_alerts: []}
      - alertname: CutcardDiskFilling
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: Free space will reach the reserve within three days.
              runbook: docs/operator/runbook.md#the-disk-is-full
      - {alertname: CutcardDiskFull, eval_time: 180m, exp_alerts: []}
      - alertname: CutcardDiskFull
        eval_time: 181m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: Free space is below the reserve, so new hands are refused.
              runbook: docs/operator/runbook.md#the-disk-is-full

  - name: a clock that is behind, or was between two scrapes
    interval: 1m
    input_series:
      - {series: 'cutcard_clock_behind_seconds{instance="bad"}', values: 0 30 0x25}
      - {series: 'cutcard_clock_clamped_total{instance="bad"}', values: 0x5 4x20}
      - {series: 'cutcard_clock_behind_seconds{instance="good"}', values: 0x25}
      - {series: 'cutcard_clock_clamped_total{instance="good"}', values: 4x25}
    alert_rule_test:
      - alertname: CutcardClockBehind
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The clock went back.
              runbook: docs/operator/runbook.md#the-clock-went-back
      - {alertname: CutcardClockBehind, eval_time: 3m, exp_alerts: []}
      - alertname: CutcardClockBehind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The clock went back.
              runbook: docs/operator/runbook.md#the-clock-went-back
      - {alertname: CutcardClockBehind, eval_time: 25m, exp_alerts: []}

  - name: a clock that leaps
    interval: 1m
    input_series:
      - {series: 'cutcard_clock_leap_seconds{instance="bad"}', values: 0 86400x2 0x3}
      - {series: 'cutcard_clock_leap_seconds{instance="good"}', values: 0x7}
    alert_rule_test:
      - alertname: CutcardClockLeapt
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The clock leapt ahead, and waits for an operator.
              runbook: docs/operator/runbook.md#the-clock-leapt-ahead
      - {alertname: CutcardClockLeapt, eval_time: 5m, exp_alerts: []}

  - name: steady 503s while ready, but not one burst or a pause
    interval: 1m
    input_series:
      - {series: 'cutcard_refusals_total{instance="bad",client="poker",code="unavailable"}', values: 0+5x20}
      - {series: 'cutcard_ready{instance="bad"}', values: 1x20}
      - {series: 'cutcard_refusals_total{instance="good",client="poker",code="unavailable"}', values: 0x3 50x16}
      - {series: 'cutcard_ready{instance="good"}', values: 1x20}
      - {series: 'cutcard_refusals_total{instance="paused",client="poker",code="unavailable"}', values: 0+5x20}
      - {series: 'cutcard_ready{instance="paused"}', values: 0x20}
    alert_rule_test:
      - {alertname: CutcardUnavailableWhileReady, eval_time: 5m, exp_alerts: []}
      - alertname: CutcardUnavailableWhileReady
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, client: poker, code: unavailable}
            exp_annotations:
              summary: Client poker keeps getting 503 from an appliance that is ready.
              runbook: docs/operator/runbook.md#503-while-ready

  - name: steady overload, but not one burst
    interval: 1m
    input_series:
      - {series: 'cutcard_refusals_total{instance="bad",client="poker",code="overloaded"}', values: 0+5x20}
      - {series: 'cutcard_refusals_total{instance="good",client="poker",code="overloaded"}', values: 0x3 50x16}
    alert_rule_test:
      - {alertname: CutcardClientOverloaded, eval_time: 5m, exp_alerts: []}
      - alertname: CutcardClientOverloaded
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, client: poker, code: overloaded}
            exp_annotations:
              summary: Client poker keeps meeting a limit.
              runbook: docs/operator/runbook.md#a-client-is-overloaded

  - name: a stranger, a client at the wrong table, and a conflict
    interval: 1m
    input_series:
      - {series: 'cutcard_refusals_total{instance="bad",code="forbidden"}', values: 0 1x20}
      - {series: 'cutcard_refusals_total{instance="bad",client="poker",code="forbidden"}', values: 0 1x20}
      - {series: 'cutcard_refusals_total{instance="bad",client="poker",code="conflict"}', values: 0 1x20}
      - {series: 'cutcard_refusals_total{instance="good",client="poker",code="out_of_order"}', values: 0+1x20}
    alert_rule_test:
      - alertname: CutcardForbidden
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, code: forbidden}
            exp_annotations:
              summary: An unknown peer was refused access.
              runbook: docs/operator/runbook.md#a-client-is-forbidden
          - exp_labels: {severity: warning, instance: bad, client: poker, code: forbidden}
            exp_annotations:
              summary: poker was refused access.
              runbook: docs/operator/runbook.md#a-client-is-forbidden
      - {alertname: CutcardForbidden, eval_time: 20m, exp_alerts: []}
      - alertname: CutcardConflict
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, client: poker, code: conflict}
            exp_annotations:
              summary: Client poker tried to take a step again with other parameters.
              runbook: docs/operator/runbook.md#a-step-conflicts
      - {alertname: CutcardConflict, eval_time: 20m, exp_alerts: []}

  - name: many voids, but not few in number or in share
    interval: 1m
    input_series:
      - {series: 'cutcard_hands_total{instance="bad",client="poker",outcome="voided"}', values: 0+1x60}
      - {series: 'cutcard_hands_total{instance="bad",client="poker",outcome="played"}', values: 0+50x60}
      - {series: 'cutcard_hands_total{instance="bad",client="poker",outcome="unused"}', values: 0+500x60}
      - {series: 'cutcard_hands_total{instance="busy",client="poker",outcome="voided"}', values: 0+1x60}
      - {series: 'cutcard_hands_total{instance="busy",client="poker",outcome="played"}', values: 0+500x60}
      - {series: 'cutcard_hands_total{instance="quiet",client="poker",outcome="voided"}', values: 0x30 3x30}
      - {series: 'cutcard_hands_total{instance="quiet",client="poker",outcome="played"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: CutcardManyVoids, eval_time: 5m, exp_alerts: []}
      - alertname: CutcardManyVoids
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, client: poker}
            exp_annotations:
              summary: Over 1% of the dealt hands of client poker were voided.
              runbook: docs/operator/runbook.md#many-hands-are-voided

  - name: a quote that fails, even once
    interval: 1m
    input_series:
      - {series: 'cutcard_quote_failures_total{instance="bad"}', values: 0 0 1x11}
      - {series: 'cutcard_quote_failing{instance="bad"}', values: 0x13}
      - {series: 'cutcard_quote_failing{instance="good"}', values: 0x13}
    alert_rule_test:
      - {alertname: CutcardQuoteFailing, eval_time: 10m, exp_alerts: []}
      - alertname: CutcardQuoteFailing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: A TPM quote could not be logged.
              runbook: docs/operator/runbook.md#quotes-fail

  - name: a certificate near its end or unreadable, but not a client that has none
    interval: 1m
    input_series:
      - {series: 'cutcard_certificate_expiry_time_seconds{instance="bad",client="poker"}', values: 2592600x30}
      - {series: 'cutcard_certificate_expiry_time_seconds{instance="bad",client="unread"}', values: _x10 0x20}
      - {series: 'cutcard_certificate_expiry_time_seconds{instance="good",client="poker"}', values: 31536000x30}
      - {series: 'cutcard_certificate_expiry_time_seconds{instance="good",client="local"}', values: Inf Inf Inf Inf Inf Inf Inf Inf Inf}
    alert_rule_test:
      - {alertname: CutcardCertificateExpiring, eval_time: 8m, exp_alerts: []}
      - alertname: CutcardCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, client: poker}
            exp_annotations:
              summary: A certificate of client poker expires within 30 days, or cannot be read.
              runbook: docs/engineer/remote.md#renew-a-certificate
          - exp_labels: {severity: warning, instance: bad, client: unread}
            exp_annotations:
              summary: A certificate of client unread expires within 30 days, or cannot be read.
              runbook: docs/engineer/remote.md#renew-a-certificate
