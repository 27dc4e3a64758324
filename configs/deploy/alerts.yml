groups:
  - name: secbed
    rules:
      - alert: DaemonDown
        expr: up{job="secbed"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.node }} does not answer. Read ./node logs there"
      - alert: DaemonUnhealthy
        expr: secbed_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.node }} cannot do its job. ./node health there says why"
      - alert: DaemonRestarting
        expr: changes(up{job="secbed"}[15m]) >= 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.node }} keeps stopping. Read ./node logs there"
      - alert: ErrorsRising
        expr: rate(secbed_errors_total[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.node }} keeps meeting {{ $labels.cause }}. ./node status there has the remedy"
      - alert: ReloadFailed
        # A cause has no series before its first error, so `increase` alone would miss that one.
        expr: >-
          increase(secbed_errors_total{cause="reload"}[15m]) > 0
          or (secbed_errors_total{cause="reload"} unless secbed_errors_total{cause="reload"} offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.node }} refused a reload, and keeps its old configuration"
