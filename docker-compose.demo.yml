# Trains on a synthetic sample and serves it, with no data and no GPU:
# MOALIGN_API_KEY=... docker compose -f docker-compose.demo.yml up --build
name: moalign-demo

services:
  demo:
    build:
      context: .
      target: cpu
      args:
        TORCH_INDEX: ${TORCH_INDEX:-}
    command: demo
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      MOALIGN_API_KEY: ${MOALIGN_API_KEY:?set it to a long random secret}
    ports:
      - 127.0.0.1:${MOALIGN_PORT:-8000}:8000
