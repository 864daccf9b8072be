rule_files: [../../examples/alerts.yml]
tests:
  # One customer's trouble, or a stranger's requests, wakes nobody.
  - interval: 1m
    input_series:
      - { series: 'up{job="hookwright",instance="a"}', values: 1x60 }
      - { series: 'hookwright_database_up{instance="a"}', values: 1x60 }
      - { series: "hookwright_workers", values: 1x60 }
      - { series: 'hookwright_oldest_due_age_seconds{direction="out",standing="paused"}', values: 0+60x60 }
      - { series: 'hookwright_attempts_total{direction="out",outcome="success"}', values: 0+90x60 }
      - { series: 'hookwright_attempts_total{direction="out",outcome="timeout"}', values: 0+10x60 }
      - { series: 'hookwright_deliveries_failed_total{direction="out",reason="exhausted"}', values: 0+1x60 }
      - { series: 'hookwright_rejections_total{direction="in",reason="wrong_token"}', values: 0+50x60 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 45m, exp_samples: [] }

  # Each alert fires for its own fault.
  - interval: 1m
    input_series:
      - { series: 'hookwright_database_up{instance="a"}', values: 0x60 }
      - { series: 'hookwright_loop_failing{instance="a",loop="relay"}', values: 1x60 }
      - { series: "hookwright_workers", values: 0x60 }
      - { series: 'hookwright_oldest_due_age_seconds{direction="out",standing="ready"}', values: 0+60x60 }
      - { series: 'hookwright_rejections_total{direction="in",reason="overloaded"}', values: 0+1x60 }
      - { series: 'hookwright_rejections_total{direction="in",reason="signature_mismatch"}', values: 0+2x60 }
      - { series: 'hookwright_attempts_total{direction="out",outcome="success"}', values: 0+10x60 }
      - { series: 'hookwright_attempts_total{direction="out",outcome="timeout"}', values: 0+10x60 }
      - { series: 'hookwright_deliveries_failed_total{direction="in",reason="exhausted"}', values: 0x35 1x20 }
      - { series: "hookwright_messages_invalid_total", values: 0x35 1x20 }
      - { series: "hookwright_reconciliation_gaps_total", values: 0x35 1x20 }
      - { series: "hookwright_reconciliation_jobs_failing", values: 1x60 }
      - { series: 'hookwright_outbox_rows{state="refused"}', values: 1x60 }
      - { series: 'hookwright_input_failing{input="orders"}', values: 1x60 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - { labels: '{alertname="HookwrightDown"}', value: 1 }
          - { labels: '{alertname="HookwrightLoopFailing"}', value: 1 }
          - { labels: '{alertname="HookwrightNoWorker"}', value: 1 }
          - { labels: '{alertname="HookwrightDeliveriesLate"}', value: 1 }
          - { labels: '{alertname="HookwrightRefusingMessages"}', value: 1 }
          - { labels: '{alertname="HookwrightAttemptsFailing"}', value: 1 }
          - { labels: '{alertname="HookwrightReceivedEventsFailed"}', value: 1 }
          - { labels: '{alertname="HookwrightReceivedEventsInvalid"}', value: 1 }
          - { labels: '{alertname="HookwrightSignaturesRejected"}', value: 1 }
          - { labels: '{alertname="HookwrightEventsMissed"}', value: 1 }
          - { labels: '{alertname="HookwrightReconciliationFailing"}', value: 1 }
          - { labels: '{alertname="HookwrightOutboxRefused"}', value: 1 }
          - { labels: '{alertname="HookwrightInputFailing"}', value: 1 }
