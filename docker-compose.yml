name: hazecast

x-settings: &settings
  HAZECAST_DATABASE_URL: postgresql://hazecast@timescaledb/hazecast
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env; `make .env` writes one}
  HAZECAST_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
  HAZECAST_SERVICE_TOKEN: ${HAZECAST_SERVICE_TOKEN:?set it in .env}

x-addresses: &addresses
  HAZECAST_GATEWAY_URL: http://gateway:8000
  HAZECAST_INGESTION_URL: http://ingestion:8000
  HAZECAST_ANALYSIS_URL: http://analysis:8000
  HAZECAST_DECOMPOSITION_URL: http://decomposition:8000
  HAZECAST_TRAINING_URL: http://training:8000
  HAZECAST_FORECAST_URL: http://forecast:8000
  HAZECAST_ALERTS_URL: http://alerts:8000

x-process: &process
  build: &build
    context: .
    dockerfile: infra/Dockerfile
  restart: unless-stopped
  init: true
  logging: {driver: local}
  env_file:
    - {path: settings.env, required: false}
  environment:
    <<: [*settings, *addresses]
  volumes:
    - kernels:/home/hazecast/.cache
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, hazecast, doctor]
    interval: 60s
    timeout: 30s

x-service: &service
  <<: *process
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
    interval: 10s
    start_period: 60s

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    ports:
      - ${HAZECAST_LISTEN:-127.0.0.1:8000}:8000
    environment: *addresses
    volumes:
      - ./infra/Caddyfile:/etc/caddy/Caddyfile:ro
    depends_on: [gateway]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8000/readyz"]
      interval: 10s
      start_period: 60s

  gateway: {<<: *service, command: [serve, gateway, --host=0.0.0.0]}
  ingestion: {<<: *service, command: [serve, ingestion, --host=0.0.0.0]}
  analysis: {<<: *service, command: [serve, analysis, --host=0.0.0.0]}
  decomposition: {<<: *service, command: [serve, decomposition, --host=0.0.0.0]}
  training: {<<: *service, command: [serve, training, --host=0.0.0.0]}
  forecast: {<<: *service, command: [serve, forecast, --host=0.0.0.0]}
  alerts: {<<: *service, command: [serve, alerts, --host=0.0.0.0]}

  # SIGQUIT does not wait for a trial: another worker takes it up.
  training-worker: {<<: *process, command: [worker, training, --concurrency=2], stop_signal: SIGQUIT}
  forecast-worker: {<<: *process, command: [worker, forecast], stop_signal: SIGQUIT}
  ingestion-worker: {<<: *process, command: [worker, ingestion], stop_signal: SIGQUIT}
  alerts-worker: {<<: *process, command: [worker, alerts], stop_signal: SIGQUIT}
  scheduler: {<<: *process, command: [scheduler]}

  migrate:
    build: *build
    command: [migrate]
    environment:
      <<: *settings
      HAZECAST_ADMIN_KEY: ${HAZECAST_ADMIN_KEY:?set it in .env}
    depends_on:
      timescaledb: {condition: service_healthy}

  timescaledb:
    image: timescale/timescaledb:2.22.1-pg17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: hazecast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      TIMESCALEDB_TELEMETRY: "off"
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hazecast]
      interval: 5s
      start_period: 60s

  # It saves nothing, as it holds nothing that PostgreSQL does not.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  database:
  kernels:
