# From the repository's root:
#   docker build -f deploy/runtimes/ruby/Dockerfile --target runtime .
FROM golang:1.26 AS programs
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/fission-lint cmd/fission-lint
COPY internal/agentapi internal/agentapi
COPY deploy/runtimes/go deploy/runtimes/go
RUN CGO_ENABLED=0 go build -ldflags "-s -w" -o /out/ ./cmd/fission-lint ./deploy/runtimes/go/supervisor

FROM ruby:4.0-slim AS runtime
RUN gem install --no-document rack --version '~> 2.2.22'
COPY --from=programs /out/ /
WORKDIR /app
COPY deploy/runtimes/ruby/*.rb ./
COPY deploy/runtimes/ruby/fission fission
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8888
ENTRYPOINT ["/supervisor", "ruby", "/app"]
