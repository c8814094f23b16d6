# Trains once, then serves, on a host with an NVIDIA GPU. Without one, add docker-compose.cpu.yml.
# See docs/deployment.md.
name: moalign

x-moalign: &moalign
  build:
    context: .
    target: gpu
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: 1
            capabilities: [gpu]

services:
  train:
    <<: *moalign
    command: train ${MOALIGN_TRAIN_ARGS:-.} --out /bundle
    working_dir: /data
    healthcheck:
      disable: true # it serves nothing
    volumes:
      - type: bind
        source: ${MOALIGN_DATA:?set it to the folder that holds the two graphs}
        target: /data
        read_only: true
      - bundle:/bundle
      - cache:/cache

  api:
    <<: *moalign
    depends_on:
      train:
        condition: service_completed_successfully
    environment:
      MOALIGN_API_KEY: ${MOALIGN_API_KEY:?set it to a long random secret}
      MOALIGN_READ_KEY: ${MOALIGN_READ_KEY:-}
      MOALIGN_WORKERS: ${MOALIGN_WORKERS:-1}
      MOALIGN_ALLOWED_HOSTS: ${MOALIGN_ALLOWED_HOSTS:-}
      MOALIGN_ORIGINS: ${MOALIGN_ORIGINS:-}
    ports:
      - 127.0.0.1:${MOALIGN_PORT:-8000}:8000
    volumes:
      - bundle:/bundle
      - cache:/cache
    restart: unless-stopped
    stop_grace_period: 40s

volumes:
  bundle:
  cache:
