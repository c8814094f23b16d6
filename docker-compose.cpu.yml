# docker compose -f docker-compose.yml -f docker-compose.cpu.yml up --build
services:
  train: &cpu
    build:
      target: cpu
      args:
        TORCH_INDEX: ${TORCH_INDEX:-}
    deploy: !reset null
  api: *cpu
