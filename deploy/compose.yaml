# The proxy, NATS and two scorers. From the root of a clone:
#   echo "NATS_TOKEN=$(openssl rand -hex 32)" > deploy/.env
#   UPSTREAM=http://forum.internal:3000 PRESET=discourse docker compose -f deploy/compose.yaml up --build
name: byline

x-byline: &byline
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on: [nats]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-nats: &nats
  BYLINE_NATS: nats://${NATS_TOKEN:?set NATS_TOKEN to a random secret}@nats:4222

services:
  nats:
    image: nats:2-alpine
    command: [--jetstream, --store_dir, /data, --auth, "${NATS_TOKEN}"]
    restart: unless-stopped
    volumes: ["records:/data"]

  scorer:
    <<: *byline
    command: [scorer, --admin, ":9464"]
    environment: *nats
    deploy:
      replicas: 2

  gateway:
    <<: *byline
    command: [serve, --listen, ":8080", --admin, ":8081"]
    environment:
      <<: *nats
      BYLINE_UPSTREAM: ${UPSTREAM:?set UPSTREAM to the forum's URL}
      BYLINE_PRESET: ${PRESET:?set PRESET to the forum's platform}
      BYLINE_MODE: ${MODE:-annotate}
    ports:
      - "8080:8080"
      - "127.0.0.1:8081:8081"

volumes:
  records:
