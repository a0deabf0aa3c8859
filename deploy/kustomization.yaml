apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: dpppo

images:
  - {name: dpppo, newName: dpppo, newTag: local}

resources:
  - kubernetes/namespace.yaml
  - kubernetes/server.yaml
  - kubernetes/worker.yaml
  - kubernetes/serve.yaml
  - kubernetes/monitoring.yaml
  - kubernetes/network-policy.yaml

# For mutual TLS, create the secret dpppo-tls and remove the next line's #.
#components: [kubernetes/tls]

configMapGenerator:
  - name: run
    files: [run.toml=configs/hetnet.toml] # your own config, under this folder
    literals: [RUN=first] # another name starts another run, and keeps this one
  - name: settings
    literals:
      - DPPPO_TOKEN_FILE=/secrets/token
      - DPPPO_MONITOR_HOST=0.0.0.0
      - DPPPO_METRICS_PORT=9100
      - DPPPO_HEALTH_PORT=8081
      - DPPPO_STAY_UP=true
  - name: prometheus
    files: [monitoring/prometheus.yml, monitoring/alerts.yml]
  - name: grafana-settings
    envs: [monitoring/grafana.env]
  - name: grafana
    files: [monitoring/datasource.yml, monitoring/dashboards.yml, monitoring/dashboard.json]

patches:
  - path: kubernetes/restricted.yaml
    target: {kind: Deployment}
