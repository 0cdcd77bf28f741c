# Nightly rebuilds with PostgreSQL, the Prefect server and its UI (http://127.0.0.1:4200). See docs/nightly.md.
#
#   POSTGRES_PASSWORD=... docker compose up -d                   the scheduler does the work
#   POSTGRES_PASSWORD=... docker compose --profile dask up -d    with a Dask cluster beside it
name: toolglot

x-quiet: &quiet
  DO_NOT_TRACK: "1"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"

x-toolglot: &toolglot
  build: .
  user: "1000"
  init: true
  restart: unless-stopped
  environment: *quiet

x-builder: &builder
  <<: *toolglot
  # The keys that the recipe names.
  env_file: [{ path: .env, required: false }]
  # A recipe's name for this machine, since 127.0.0.1 is the container itself.
  extra_hosts: ["host.docker.internal:host-gateway"]
  environment:
    <<: *quiet
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_UI_URL: http://127.0.0.1:4200
    TOOLGLOT_WORKSPACE: /workspace
    TOOLGLOT_DATABASE_URL: postgresql://toolglot:${POSTGRES_PASSWORD:-toolglot}@postgres:5432/toolglot
  volumes:
    - workspace:/workspace
    - ${RECIPES:-./data/recipes}:/recipes:ro
  depends_on:
    prefect: { condition: service_healthy }

services:
  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolglot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-toolglot}
      POSTGRES_DB: toolglot
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, postgres, --port, "5432", --username, toolglot]
      interval: 5s
      retries: 24

  prefect:
    <<: *toolglot
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      <<: *quiet
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://toolglot:${POSTGRES_PASSWORD:-toolglot}@postgres:5432/toolglot
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/toolglot/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://prefect:4200/api/health', trust_env=False).raise_for_status()"]
      interval: 10s
      retries: 18

  scheduler:
    <<: *builder
    command: [toolglot, serve, "/recipes/${RECIPE:-nightly.toml}"]
    healthcheck:
      # `serve` touches this file each time that it has looked at its runs.
      test: [CMD, python, -c, "import os, time; assert time.time() - os.path.getmtime('/workspace/locks/serving') < 60"]
      interval: 30s
      start_period: 2m

  dask-scheduler:
    <<: *toolglot
    profiles: [dask]
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('dask-scheduler', 8786))"]
      interval: 10s
      retries: 12

  dask-worker:
    <<: *builder
    profiles: [dask]
    # A task mostly waits for replies, so a worker takes many at once.
    command: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "72", --no-nanny, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    deploy: { replicas: 2 }
    depends_on:
      dask-scheduler: { condition: service_healthy }

volumes:
  postgres:
  workspace:
