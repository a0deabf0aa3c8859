# For Compose and Kubernetes alike: their services have the same names.
global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: server
    static_configs: [{targets: ["server:9100"]}]
  # By DNS, so that each replica is a target of its own.
  - job_name: worker
    dns_sd_configs: [{names: [worker], type: A, port: 9100, refresh_interval: 5s}]
  - job_name: serve
    dns_sd_configs: [{names: [serve], type: A, port: 9100}]
