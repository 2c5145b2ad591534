# `make up` writes the two secrets to .env, and starts this.
name: qroute

x-qroute: &qroute
  build: .
  init: true
  # Passes on any QROUTE_* setting. What a service sets below goes first.
  env_file:
    - path: .env
      required: false
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

x-redis-url: &redis-url
  QROUTE_REDIS_URL: redis://:${REDIS_PASSWORD:?run make up}@redis:6379

services:
  redis:
    image: redis:7
    # With less than `always`, a crash loses jobs and updates that Redis has acknowledged.
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory
      - ${REDIS_MAXMEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?run make up}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      timeout: 2s
      retries: 5
      start_period: 60s
    ports:
      - 127.0.0.1:6379:6379
    volumes:
      - redis-data:/data
    restart: unless-stopped

  worker:
    <<: *qroute
    command: [worker]
    environment:
      <<: *redis-url
      QROUTE_TOKEN: "" # a worker has no use for it
    # Time to finish the job in hand. A job that is cut short goes to another worker.
    stop_grace_period: 60s

  gateway:
    <<: *qroute
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *redis-url
      QROUTE_TOKEN: ${QROUTE_TOKEN:?run make up}
      QROUTE_PROCESSES: ${QROUTE_PROCESSES:-1}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      interval: 5s
      timeout: 5s
      retries: 3
      start_period: 60s
    ports:
      - 127.0.0.1:8000:8000
    stop_grace_period: 20s

volumes:
  redis-data:
