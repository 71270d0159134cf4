# Gives the trainers every NVIDIA GPU of the host. It needs NVIDIA's container toolkit, and has not been run.
#   docker compose -f compose.yaml -f compose.gpu.yaml up -d
services:
  ray:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
