# Prometheus alert rules for Byline. docs/operations.md says what to do about each.
groups:
  - name: byline
    rules:
      - alert: BylineFailingOpen
        expr: |
          sum by (instance) (rate(byline_posts_total{byline_outcome="failed_open"}[5m]))
            / sum by (instance) (rate(byline_posts_total[5m])) > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of posts go on without a verdict."

      - alert: BylineFailingClosed
        expr: |
          sum by (instance) (rate(byline_posts_total{byline_outcome="failed_closed"}[5m]))
            / sum by (instance) (rate(byline_posts_total[5m])) > 0.01
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of posts are refused for want of a verdict."

      - alert: BylineNoScorer
        expr: |
          sum by (instance) (rate(byline_verdicts_total{byline_reason="unavailable"}[5m]))
            / sum by (instance) (rate(byline_verdicts_total[5m])) > 0.5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The gateway reaches no scorer.

      - alert: BylineNATSDown
        expr: byline_nats_disconnected > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The process has no connection to NATS.

      - alert: BylineScorersFull
        expr: |
          sum(rate(byline_scorer_answers_total{byline_reason="overloaded"}[5m]))
            / sum(rate(byline_scorer_answers_total[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Scorers turn away {{ $value | humanizePercentage }} of requests."

      - alert: BylineSlow
        expr: |
          histogram_quantile(0.99,
            sum by (instance, le) (rate(byline_stage_duration_seconds_bucket{byline_stage="check"}[5m]))) > 0.15
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: One post in a hundred waits over 150 ms, of a default budget of 200 ms.

      - alert: BylineReportsWaiting
        expr: min_over_time(byline_outbox_size_bytes[5m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Reports are not reaching the review desk, and are lost if the gateway stops.

      - alert: BylineReportsDropped
        expr: increase(byline_outbox_dropped_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Some posts will get no record and no late verdict.
