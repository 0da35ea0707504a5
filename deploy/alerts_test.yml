# Run with `make check-alerts`. Each gateway takes 100 posts a minute.
rule_files:
  - alerts.yml

tests:
  - name: a healthy cluster raises nothing
    interval: 1m
    input_series:
      - { series: 'byline_posts_total{instance="a",byline_outcome="passed"}', values: 0+100x30 }
      - { series: 'byline_posts_total{instance="a",byline_outcome="failed_open"}', values: 0x15 1x15 }
      - { series: 'byline_verdicts_total{instance="a",byline_label="unscored",byline_reason="too_short"}', values: 0+100x30 }
      - { series: 'byline_scorer_answers_total{instance="s",byline_label="human"}', values: 0+100x30 }
      - { series: 'byline_stage_duration_seconds_bucket{instance="a",byline_stage="check",le="0.15"}', values: 0+100x30 }
      - { series: 'byline_stage_duration_seconds_bucket{instance="a",byline_stage="check",le="+Inf"}', values: 0+100x30 }
      - { series: 'byline_nats_disconnected{instance="a"}', values: 0x30 }
      - { series: 'byline_outbox_size_bytes{instance="a"}', values: 0x15 900 0x14 }
      - { series: 'byline_outbox_dropped_total{instance="a"}', values: 0x30 }
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples: []

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'byline_posts_total{instance="a",byline_outcome="failed_open"}', values: 0+100x30 }
      - { series: 'byline_posts_total{instance="b",byline_outcome="failed_closed"}', values: 0+100x30 }
      - { series: 'byline_verdicts_total{instance="a",byline_label="unscored",byline_reason="unavailable"}', values: 0+100x30 }
      - { series: 'byline_scorer_answers_total{instance="s",byline_label="unscored",byline_reason="overloaded"}', values: 0+100x30 }
      - { series: 'byline_stage_duration_seconds_bucket{instance="a",byline_stage="check",le="0.15"}', values: 0+90x30 }
      - { series: 'byline_stage_duration_seconds_bucket{instance="a",byline_stage="check",le="0.2"}', values: 0+100x30 }
      - { series: 'byline_stage_duration_seconds_bucket{instance="a",byline_stage="check",le="+Inf"}', values: 0+100x30 }
      - { series: 'byline_nats_disconnected{instance="a"}', values: 1x30 }
      - { series: 'byline_outbox_size_bytes{instance="a"}', values: 0+900x30 }
      - { series: 'byline_outbox_dropped_total{instance="a"}', values: 0x25 1x5 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="BylineFailingOpen"}', value: 1 }
          - { labels: '{alertname="BylineFailingClosed"}', value: 1 }
          - { labels: '{alertname="BylineNoScorer"}', value: 1 }
          - { labels: '{alertname="BylineNATSDown"}', value: 1 }
          - { labels: '{alertname="BylineScorersFull"}', value: 1 }
          - { labels: '{alertname="BylineSlow"}', value: 1 }
          - { labels: '{alertname="BylineReportsWaiting"}', value: 1 }
          - { labels: '{alertname="BylineReportsDropped"}', value: 1 }
