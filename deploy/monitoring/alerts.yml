groups:
  - name: dpppo
    rules:
      - alert: RunStalled
        expr: changes(dpppo_iteration[2m]) == 0 and dpppo_finished == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No iteration has ended for minutes. Are there any workers?"}
      - alert: ServerDown
        expr: up{job="server"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The parameter server does not answer. Its log has the cause."}
      - alert: WorkersLost
        expr: dpppo_workers < 0.8 * max_over_time(dpppo_workers[10m]) and dpppo_finished == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "More than a fifth of the workers have gone."}
      - alert: GradientsRejected
        expr: increase(dpppo_rejected_gradients_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A worker is sending malformed or non-finite gradients. The server's log names it."}
