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
            count: ${MOALIGN_GPUS:-1}
            capabilities: [gpu]
  volumes:
    - type: bind # the API needs it too, for a model that training took from a folder
      source: ${MOALIGN_DATA:?set it to the folder that holds the graphs, or see docker-compose.demo.yml}
      target: /data
      read_only: true
    - bundle:/bundle
    - cache:/cache

# A variable without a value is passed on only if it is set.
x-models: &models
  MOALIGN_DEVICE:
  HF_TOKEN:
  HF_HUB_OFFLINE:

services:
  train:
    <<: *moalign
    command: train ${MOALIGN_TRAIN_ARGS:-.} --out /bundle
    working_dir: /data
    healthcheck:
      disable: true # it serves nothing
    environment: *models

  api:
    <<: *moalign
    depends_on:
      train:
        condition: service_completed_successfully
    environment:
      <<: *models
      MOALIGN_API_KEY: ${MOALIGN_API_KEY:?set it to a long random secret}
      MOALIGN_READ_KEY: ${MOALIGN_READ_KEY:-}
      MOALIGN_WORKERS: ${MOALIGN_WORKERS:-1}
      MOALIGN_ALLOWED_HOSTS: ${MOALIGN_ALLOWED_HOSTS:-}
      MOALIGN_ORIGINS: ${MOALIGN_ORIGINS:-}
      MOALIGN_RECONCILE_ORIGINS: ${MOALIGN_RECONCILE_ORIGINS:-}
      # A proxy on the host reaches the container from an address in Docker's own networks.
      MOALIGN_TRUSTED_PROXIES: ${MOALIGN_TRUSTED_PROXIES:-172.16.0.0/12,192.168.0.0/16}
    ports:
      - 127.0.0.1:${MOALIGN_PORT:-8000}:8000
    restart: unless-stopped
    stop_grace_period: 40s

volumes:
  bundle:
  cache:
