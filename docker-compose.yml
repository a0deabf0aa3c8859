# docker compose up --scale worker=40
# CONFIG names a preset, or a config or data file under this folder. RUN names the run's folder under runs/.
name: dpppo

x-dpppo: &dpppo
  image: dpppo:local
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: on-failure:5
  depends_on:
    provision: {condition: service_completed_successfully}

x-settings: &settings
  DPPPO_TOKEN_FILE: /secrets/token
  DPPPO_MONITOR_HOST: 0.0.0.0
  DPPPO_METRICS_PORT: 9100

x-healthcheck: &healthcheck
  test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 9100), 5)"]
  interval: 15s

services:
  provision:
    image: dpppo:local
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    user: root
    network_mode: none
    command: [sh, /opt/dpppo/bin/provision.sh]
    environment:
      RUN: ${RUN:-compose}
    volumes: [secrets:/secrets, cache:/cache, ./runs:/runs]

  server:
    <<: *dpppo
    command: [dpppo-server, "${CONFIG:-hetnet}", --listen, "0.0.0.0:50051", --out, "/runs/${RUN:-compose}"]
    working_dir: /project
    environment:
      <<: *settings
      DPPPO_STAY_UP: "true"
    volumes: [secrets:/secrets:ro, cache:/cache, ./runs:/runs, .:/project:ro]
    healthcheck: *healthcheck

  worker:
    <<: *dpppo
    command: [dpppo-worker, --server, "server:50051"]
    environment: *settings
    volumes: [secrets:/secrets:ro, cache:/cache]
    deploy: {replicas: 2}

  # docker compose --profile serve up serve. POLICY is `shipped`, or a run under runs/, such as runs/compose.
  serve:
    <<: *dpppo
    profiles: [serve]
    command: [dpppo, serve, --listen, "0.0.0.0:50051", --policy, "${POLICY:-shipped}"]
    working_dir: /
    environment: *settings
    volumes: [secrets:/secrets:ro, cache:/cache, ./runs:/runs:ro]
    ports: ["127.0.0.1:50052:50051"]
    healthcheck: *healthcheck

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: on-failure:5
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:11.6.3
    restart: on-failure:5
    env_file: deploy/monitoring/grafana.env
    volumes:
      - ./deploy/monitoring/datasource.yml:/etc/grafana/provisioning/datasources/datasource.yml:ro
      - ./deploy/monitoring/dashboards.yml:/etc/grafana/provisioning/dashboards/dashboards.yml:ro
      - ./deploy/monitoring/dashboard.json:/etc/grafana/dashboards/dashboard.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  secrets:
  cache:
  prometheus:
