# Cluster mode on one host. Settings go in .env: see docs/deployment.md.
name: meshthreads

x-site: &site
  build: .
  init: true # Reaps the children that read files and run harnesses.
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://mesh@postgres/mesh
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env} # Not in the URL, so it needs no encoding.
    REDIS_URL: redis://redis:6379/0
    MESH_SECRET_KEY: ${MESH_SECRET_KEY:?Set it in .env}
    # A proxy on the host arrives from the gateway of one of Docker's networks.
    MESH_TRUSTED_PROXIES: ${MESH_TRUSTED_PROXIES:-172.16.0.0/12, 192.168.0.0/16}
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  migrate:
    <<: *site
    command: meshthreads migrate
    restart: "no"
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *site
    command: daphne -v 0 -b 0.0.0.0 -p 8000 meshsite.asgi:application
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *site
    command: celery -A meshsite worker
    healthcheck: { disable: true }

  beat:
    <<: *site
    command: celery -A meshsite beat
    healthcheck: { disable: true }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mesh
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that initialises the volume listens on its socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, mesh]
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # It holds nothing that must survive.
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 60

volumes:
  database:
