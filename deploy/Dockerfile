# From the root of a clone:
#   docker build -f deploy/Dockerfile -t byline .
#   docker build -f deploy/Dockerfile -t byline:cuda --build-arg DEVICE=cuda .
ARG DEVICE=cpu

FROM golang:1.27.3-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG DEVICE
ARG VERSION=dev
RUN make dist-folder VERSION="$VERSION" GPU="$(test "$DEVICE" = cpu || echo 1)"

FROM debian:bookworm-slim AS cpu

FROM nvidia/cuda:13.0.0-cudnn-runtime-ubuntu24.04 AS cuda
ENV BYLINE_DEVICE=cuda

FROM ${DEVICE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/build/dist/byline /opt/byline
RUN useradd --uid 10001 --create-home --home-dir /var/lib/byline byline
USER 10001
ENV PATH=/opt/byline:$PATH BYLINE_DATA_DIR=/var/lib/byline/data
ENTRYPOINT ["byline"]
CMD ["--help"]
