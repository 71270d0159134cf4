# One image for every service of compose.yaml. By itself it runs `paceline up`. From the checkout:
#   docker build -f docker/Dockerfile -t paceline .
#   docker run --init --shm-size 1g -p 127.0.0.1:8000:8000 -v paceline:/data paceline
# This file has not been built with a Docker engine yet.
FROM node:22-bookworm-slim AS wheel
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.11-slim-bookworm
# g++ compiles traced updates. Backups need pg_dump, of Postgres's own version or a later one.
RUN apt-get update && apt-get install -y --no-install-recommends g++ postgresql-client && rm -rf /var/lib/apt/lists/*
ARG EXTRAS=production,lm
RUN --mount=from=wheel,source=/wheel,target=/wheel --mount=source=constraints.txt,target=/constraints.txt \
    pip install --no-cache-dir --constraint /constraints.txt "$(echo /wheel/*.whl)[$EXTRAS]"
RUN useradd --uid 1000 --create-home paceline && install -d -o paceline -m 700 /data /backups
USER paceline
# Downloaded models and compiled updates outlive the container.
ENV PACELINE_DATA_DIR=/data XDG_CACHE_HOME=/data/cache PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["paceline", "up", "--host", "0.0.0.0"]
