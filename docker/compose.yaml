# Paceline in production. See docs/deployment.md. These commands are tested as plain processes, not yet under Docker.
name: paceline

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-paceline: &paceline
  <<: *confined
  image: paceline
  pull_policy: never
  user: paceline
  volumes: ["data:/data", "backups:/backups"]
  environment: &settings
    PACELINE_DATABASE_URL: postgres://paceline@postgres:5432/paceline
    PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set it in docker/.env}
    PACELINE_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/0
    PACELINE_PUBLIC_URL: ${PACELINE_PUBLIC_URL:-http://127.0.0.1:8000}
  depends_on: &prepared
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

# Ray's clients must be on the machine of a Ray node: they need its loopback, its process ids and its sockets in /tmp.
x-on-the-node: &on-the-node
  <<: *paceline
  network_mode: service:node
  pid: service:node
  volumes: ["data:/data", "sockets:/tmp"]

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 2m
  start_interval: 3s

services:
  migrate:
    <<: *paceline
    build: {context: .., dockerfile: docker/Dockerfile}
    command: [paceline, service, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *paceline
    command: [paceline, service, web, --host, 0.0.0.0]
    init: true
    ports: ["127.0.0.1:${PACELINE_PORT:-8000}:8000"]
    environment:
      <<: *settings
      # A proxy on the host arrives from the gateway. Only it may say who the client is.
      FORWARDED_ALLOW_IPS: 172.29.87.1
    healthcheck: {<<: *check, test: [CMD, paceline, service, web, --check]}

  worker:
    <<: *on-the-node
    command: [paceline, service, worker]
    depends_on: &after-ray
      <<: *prepared
      ray: {condition: service_healthy}
    healthcheck: {<<: *check, test: [CMD, paceline, service, worker, --check]}

  reconciler:
    <<: *on-the-node
    command: [paceline, service, reconciler]
    depends_on: *after-ray
    # It first has every run write a checkpoint. Compose stops Ray only after that.
    stop_grace_period: 45s
    healthcheck: {<<: *check, test: [CMD, paceline, service, reconciler, --check]}

  ray:
    <<: *on-the-node
    command: [paceline, service, ray]
    shm_size: ${RAY_SHM_SIZE:-2gb}
    environment: {}  # Trainers use neither Postgres nor Redis.
    depends_on:
      node: {condition: service_started}
    healthcheck: {<<: *check, test: [CMD, paceline, service, ray, --check]}

  # Holds the namespaces that ray, worker and reconciler share, so that each of them can restart by itself.
  node:
    <<: *confined
    image: paceline
    pull_policy: never
    user: paceline
    command: [sleep, infinity]
    init: true

  postgres:
    <<: *confined
    image: postgres:15-bookworm
    user: postgres
    shm_size: 256mb
    environment:
      POSTGRES_USER: paceline
      POSTGRES_PASSWORD: *postgres-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    # Over TCP: while it initialises, a temporary server answers on the socket.
    healthcheck: {<<: *check, test: [CMD, pg_isready, --host=127.0.0.1, --username=paceline]}

  redis:
    <<: *confined
    image: redis:7-bookworm
    user: redis
    # It saves nothing, because a lost message is sent again from the database.
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    healthcheck: {<<: *check, test: [CMD-SHELL, redis-cli ping | grep -q PONG]}

networks:
  default:
    ipam:
      config: [{subnet: 172.29.87.0/24, gateway: 172.29.87.1}]

volumes:
  backups:
  data:
  postgres:
  sockets:
