FROM golang:1.26-bookworm AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /adloom .

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 adloom && install -d -o adloom -m 700 /data
COPY --from=build /adloom /usr/local/bin/adloom
USER 10001
ENV ADLOOM_DATA=/data ADLOOM_LISTEN=:8080 ADLOOM_ADMIN_LISTEN=:8081
EXPOSE 8080 8081
ENTRYPOINT ["adloom"]
