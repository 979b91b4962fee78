# From the repository's root:
#   docker build -f deploy/runtimes/php/Dockerfile --target runtime .
FROM golang:1.26 AS programs
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/fission-lint cmd/fission-lint
COPY internal/agentapi internal/agentapi
COPY deploy/runtimes/go deploy/runtimes/go
RUN CGO_ENABLED=0 go build -ldflags "-s -w" -o /out/ ./cmd/fission-lint ./deploy/runtimes/go/supervisor

# The packages that the tests run against. Unpacked only, because they depend on Debian's own PHP.
FROM debian:12-slim AS libraries
WORKDIR /libraries
RUN apt-get update \
    && apt-get download php-guzzlehttp-psr7 php-psr-http-message php-psr-http-factory php-monolog php-psr-log php-parser \
    && for archive in *.deb; do dpkg-deb --extract "$archive" . || exit; done

FROM php:8.5-cli AS runtime
# The stock image's extensions, as far as PHP still has them.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libfreetype-dev libicu-dev libjpeg-dev libpng-dev libpq-dev libzip-dev \
    && docker-php-ext-configure gd --with-freetype --with-jpeg \
    && docker-php-ext-install bcmath ftp gd gettext intl mysqli pcntl pdo_mysql pdo_pgsql pgsql zip \
    && rm -r /var/lib/apt/lists/*
COPY --from=libraries /libraries/usr/share/php /usr/share/php
COPY --from=programs /out/ /
WORKDIR /app
COPY deploy/runtimes/php/*.php deploy/runtimes/php/php.ini ./
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8888
ENTRYPOINT ["/supervisor", "php", "/app"]
