rule_files: [../../deploy/monitoring/alerts.yml]
evaluation_interval: 15s
tests:
  - name: a run that stalls, loses its workers and rejects gradients
    interval: 30s
    input_series:
      - {series: dpppo_iteration, values: 0+10x10 100+0x20}
      - {series: dpppo_finished, values: 0+0x31}
      - {series: dpppo_workers, values: 40+0x10 20+0x20}
      - {series: dpppo_rejected_gradients_total, values: 0+0x10 3+0x20}
      - {series: 'up{job="server"}', values: 1+0x26 0+0x5}
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m30s
        exp_samples:
          - {labels: '{alertname="RunStalled"}', value: 1}
          - {labels: '{alertname="WorkersLost"}', value: 1}
          - {labels: '{alertname="GradientsRejected"}', value: 1}
      - expr: count(ALERTS{alertstate="firing", alertname="ServerDown"})
        eval_time: 15m
        exp_samples: [{labels: "{}", value: 1}]
  - name: a run that finishes, and whose workers then leave
    interval: 30s
    input_series:
      - {series: dpppo_iteration, values: 0+10x10 100+0x20}
      - {series: dpppo_finished, values: 0+0x10 1+0x20}
      - {series: dpppo_workers, values: 40+0x10 0+0x20}
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 10m, exp_samples: []}
