# A whole installation on one host; see docs/deploying.md. Every port is on loopback, and no secret has a default.
name: stream-ad

x-stream-ad: &stream-ad
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
    args:
      TORCH: ${TORCH:-cpu}
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes:
    - ./stream-ad.toml:/etc/stream-ad/stream-ad.toml:ro
    - compiled:/var/cache/stream-ad
  depends_on:
    kafka: {condition: service_healthy}
  logging: &bounded-log
    driver: local

x-ready: &ready
  test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/readyz')"]
  interval: 15s
  start_period: 5m

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    stop_grace_period: 60s
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 30s
      timeout: 20s
      start_period: 2m
    logging: *bounded-log

  influxdb:
    image: influxdb:2.7
    restart: unless-stopped
    ports: ["127.0.0.1:8086:8086"]
    environment:
      DOCKER_INFLUXDB_INIT_MODE: setup
      DOCKER_INFLUXDB_INIT_ORG: plant
      DOCKER_INFLUXDB_INIT_BUCKET: stream_ad
      DOCKER_INFLUXDB_INIT_USERNAME: admin
      DOCKER_INFLUXDB_INIT_PASSWORD: ${INFLUX_PASSWORD:?run ./make-secrets}
      DOCKER_INFLUXDB_INIT_ADMIN_TOKEN: &influx-token ${INFLUX_TOKEN:?run ./make-secrets}
      INFLUXD_REPORTING_DISABLED: "true"
      READER_PASSWORD: &reader-password ${INFLUX_READER_PASSWORD:?run ./make-secrets}
    volumes:
      - influxdb:/var/lib/influxdb2
      - influxdb-config:/etc/influxdb2
      - ./add-reader.sh:/docker-entrypoint-initdb.d/add-reader.sh:ro
    healthcheck:
      test: [CMD, influx, ping, --host, "http://127.0.0.1:8086"]
      interval: 10s
      start_period: 1m
    logging: *bounded-log

  scorer:
    <<: *stream-ad
    command: run --only scorer --metrics-port 9464 --config /etc/stream-ad/stream-ad.toml
    environment:
      STREAM_AD_SCORER__COMMAND_SECRET: &command-secret ${COMMAND_SECRET:?run ./make-secrets}
    healthcheck: *ready

  writer:
    <<: *stream-ad
    command: run --only writer --metrics-port 9464 --config /etc/stream-ad/stream-ad.toml
    environment:
      STREAM_AD_INFLUX__TOKEN: *influx-token
    healthcheck: *ready
    depends_on:
      kafka: {condition: service_healthy}
      influxdb: {condition: service_healthy}

  notifier:
    <<: *stream-ad
    profiles: [notifier]  # it needs notifier.routes or notifier.url
    command: run --only notifier --metrics-port 9464 --config /etc/stream-ad/stream-ad.toml
    healthcheck: *ready

  console:
    <<: *stream-ad
    command: console --host 0.0.0.0 --config /etc/stream-ad/stream-ad.toml
    ports: ["127.0.0.1:8050:8050"]
    environment:
      STREAM_AD_SCORER__COMMAND_SECRET: *command-secret
      STREAM_AD_INFLUX__TOKEN: *influx-token

  simulator:
    <<: *stream-ad
    command: produce simulator assets=8 --config /etc/stream-ad/stream-ad.toml

  grafana:
    image: grafana/grafana:12.3.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-secrets}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/stream-ad.json
      READER_PASSWORD: *reader-password
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
    depends_on:
      influxdb: {condition: service_healthy}
    logging: *bounded-log

volumes:
  compiled:
  grafana:
  influxdb:
  influxdb-config:
  kafka:
