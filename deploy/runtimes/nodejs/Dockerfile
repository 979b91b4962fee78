# From the repository's root:
#   docker build -f deploy/runtimes/nodejs/Dockerfile --target runtime .
#   docker build -f deploy/runtimes/nodejs/Dockerfile --target builder .
FROM golang:1.26 AS fission-builder
WORKDIR /src
COPY go.mod go.sum ./
RUN CGO_ENABLED=0 go build -o /builder github.com/fission/fission/cmd/builder

FROM golang:1.26 AS fission-lint
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/fission-lint cmd/fission-lint
RUN CGO_ENABLED=0 go build -ldflags "-s -w" -o /fission-lint ./cmd/fission-lint

FROM node:24-slim AS builder
COPY --from=fission-builder /builder /builder
COPY deploy/runtimes/nodejs/builder /usr/local/lib/build
RUN ln -s /usr/local/lib/build/build /usr/local/bin/build && ln -s /usr/local/bin/build /build
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8001

FROM node:24-slim AS runtime
COPY --from=fission-lint /fission-lint /fission-lint
WORKDIR /app
COPY deploy/runtimes/nodejs/package.json deploy/runtimes/nodejs/package-lock.json ./
RUN npm ci --omit=dev && npm cache clean --force
COPY deploy/runtimes/nodejs/*.js ./
ENV HOME=/tmp NODE_ENV=production
USER 10001:10001
EXPOSE 8888
# With a lower bound on its heap, Node would abort before the kernel could name memory as the cause.
ENTRYPOINT ["node", "--max-old-space-size-percentage=100", "/app/server.js"]
