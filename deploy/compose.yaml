# A server, two workers and PostgreSQL. docs/deploying.md lists the variables.
name: harken

x-harken: &harken
  image: harken
  pull_policy: never # it is built here, and a registry's image of that name is somebody else's
  restart: unless-stopped
  volumes:
    - data:/data

x-database: &database
  HARKEN_DATABASE: postgresql://harken@database/harken
  # Outside the URL, so that it may hold any character.
  PGPASSWORD: ${HARKEN_DATABASE_PASSWORD:?choose a password for the database}

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: harken
      POSTGRES_DB: harken
      POSTGRES_PASSWORD: ${HARKEN_DATABASE_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the temporary server of the first start answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=harken]
      interval: 5s
      start_period: 1m

  server:
    <<: *harken
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - serve
      - --host=0.0.0.0
      - --no-worker
      - --model=${HARKEN_MODEL:-auto}
      - --threads=${HARKEN_THREADS:-2}
      - --storage=/data/storage
    environment:
      <<: *database
      HARKEN_API_KEY: ${HARKEN_API_KEY:?choose a key for the server}
      # A proxy on the host arrives from the bridge's address, not from loopback.
      FORWARDED_ALLOW_IPS: "*"
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      database:
        condition: service_healthy

  worker:
    <<: *harken
    command:
      - worker
      - --model=${HARKEN_MODEL:-auto}
      - --threads=${HARKEN_THREADS:-2}
      - --storage=/data/storage
      - --data-dir=/tmp/harken
    environment: *database
    deploy:
      replicas: 2
    healthcheck:
      disable: true # a worker has no port
    depends_on:
      server: # which has then compiled the model for all three
        condition: service_healthy

volumes:
  data:
  database:
