# Alerts on the metrics of mqstore-metrics.service. See docs/unattended.md.
groups:
  - name: mqstore
    rules:
      - alert: MqstoreErrors
        expr: mqstore_findings{severity="error"} > 0
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.store }} has {{ $labels.code }}. Run mqstore verify.'
      - alert: MqstoreStartNotSafe
        expr: mqstore_start_safe == 0
        labels: { severity: critical }
        annotations:
          summary: 'Do not restart the broker of {{ $labels.store }}. Run mqstore verify.'
      - alert: MqstoreMessagesStuck
        expr: mqstore_undelivered_messages{command="verify",fate="stuck"} > 0
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} {{ $labels.kind }} messages are stuck in {{ $labels.store }}.'
      - alert: MqstoreMessagesSkipped
        expr: mqstore_undelivered_messages{command="verify",fate="skipped"} > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} {{ $labels.kind }} messages were skipped in {{ $labels.store }}.'
      - alert: MqstoreGroupLags
        expr: mqstore_group_lag_seconds > 24 * 3600
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.group }} is over a day behind in {{ $labels.store }}.'
      - alert: MqstoreCheckIsOld
        expr: time() - mqstore_last_run_timestamp_seconds > 24 * 3600
        labels: { severity: warning }
        annotations:
          summary: 'mqstore {{ $labels.command }} has not finished on {{ $labels.store }} for a day.'
