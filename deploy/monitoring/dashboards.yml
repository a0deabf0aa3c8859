apiVersion: 1
providers:
  - name: dpppo
    type: file
    options: {path: /etc/grafana/dashboards}
