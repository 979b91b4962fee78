# From the repository's root:
#   docker build -f deploy/runtimes/php/Dockerfile --target runtime .
FROM golang:1.26 AS programs
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/fission-lint cmd/fission-lint
COPY deploy/runtimes/go deploy/runtimes/go
RUN CGO_ENABLED=0 go build -ldflags "-s -w" -o /out/ ./cmd/fission-lint ./deploy/runtimes/go/supervisor

# The packages that the tests run against. Unpacked only, because they depend on Debian's own PHP.
FROM debian:12-slim AS libraries
WORKDIR /libraries
RUN apt-get update \
    && apt-get download php-guzzlehttp-psr7 php-psr-http-message php-psr-http-factory php-monolog php-psr-log \
    && for archive in *.deb; do dpkg-deb --extract "$archive" . || exit; done

FROM php:8.5-cli AS runtime
COPY --from=libraries /libraries/usr/share/php /usr/share/php
COPY --from=programs /out/ /
WORKDIR /app
COPY deploy/runtimes/php/*.php deploy/runtimes/php/php.ini ./
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8888
ENTRYPOINT ["/supervisor", "php", "/app"]
