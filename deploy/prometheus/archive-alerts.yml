# Alerts for `cutcard archive --metrics`, read by the node exporter's textfile collector. See docs/operator/archive.md.
# Either box of a pair may do the work, so these look at the better of the two. With several logs, add `by (LABEL)`.
groups:
  - name: cutcard-archive
    rules:
      - alert: CutcardArchiveStale
        expr: >-
          time() - max(cutcard_archive_last_success_timestamp_seconds) > 2 * 3600
          or absent(cutcard_archive_last_success_timestamp_seconds)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The archiver has not finished a run for two hours.
          runbook: docs/operator/runbook.md#the-archiver-fails
      - alert: CutcardPruningHeld
        expr: min(cutcard_archive_held_records) > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: The daemon is keeping records that are old enough to be pruned.
          runbook: docs/operator/runbook.md#pruning-is-held-back
