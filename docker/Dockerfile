# One container that runs `paceline up`. From the checkout:
#   docker build -f docker/Dockerfile -t paceline .
#   docker run --init --shm-size 1g -p 127.0.0.1:8000:8000 -v paceline:/data paceline
# This file has not been built with a Docker engine yet.
FROM node:22-bookworm-slim AS wheel
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.11-slim-bookworm
# g++ compiles traced updates.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
COPY --from=wheel /wheel /source/constraints.txt /tmp/wheel/
RUN pip install --no-cache-dir --constraint /tmp/wheel/constraints.txt /tmp/wheel/*.whl \
    && useradd --create-home paceline && install -d -o paceline -m 700 /data
USER paceline
EXPOSE 8000
CMD ["paceline", "up", "--host", "0.0.0.0", "--data-dir", "/data"]
