# From the repository's root:
#   docker build -f deploy/runtimes/go/Dockerfile --target runtime .
#   docker build -f deploy/runtimes/go/Dockerfile --target builder .
FROM golang:1.26 AS programs
WORKDIR /src
COPY go.mod go.sum ./
COPY internal/agentapi internal/agentapi
COPY deploy/runtimes/go deploy/runtimes/go
RUN CGO_ENABLED=0 go build -ldflags "-s -w" -o /out/ \
    github.com/fission/fission/cmd/builder ./deploy/runtimes/go/gobuild ./deploy/runtimes/go/supervisor

FROM golang:1.26-alpine AS builder
ENV GO_SEED_CACHE=/usr/local/share/go-cache
RUN CGO_ENABLED=0 GOCACHE=$GO_SEED_CACHE go build std && chmod -R a+rX $GO_SEED_CACHE
COPY --from=programs /out/builder /builder
COPY --from=programs /out/gobuild /usr/local/bin/build
RUN ln -s /usr/local/bin/build /build
ENV HOME=/tmp GOPATH=/tmp/go GOCACHE=/tmp/go-cache
WORKDIR /tmp
USER 10001:10001
EXPOSE 8001

FROM gcr.io/distroless/static-debian12 AS runtime
COPY --from=programs /out/supervisor /supervisor
ENV HOME=/tmp
WORKDIR /tmp
USER 10001:10001
EXPOSE 8888
ENTRYPOINT ["/supervisor", "go"]
