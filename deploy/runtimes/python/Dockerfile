# From the repository's root:
#   docker build -f deploy/runtimes/python/Dockerfile --target runtime .
#   docker build -f deploy/runtimes/python/Dockerfile --target builder .
FROM golang:1.26 AS fission-builder
WORKDIR /src
COPY go.mod go.sum ./
RUN CGO_ENABLED=0 go build -o /builder github.com/fission/fission/cmd/builder

FROM golang:1.26 AS fission-lint
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/fission-lint cmd/fission-lint
RUN CGO_ENABLED=0 go build -ldflags "-s -w" -o /fission-lint ./cmd/fission-lint

FROM python:3.13-slim AS builder
COPY --from=fission-builder /builder /builder
COPY deploy/runtimes/python/builder /usr/local/lib/build
RUN ln -s /usr/local/lib/build/build /usr/local/bin/build && ln -s /usr/local/bin/build /build
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8001

FROM python:3.13-slim AS runtime
COPY --from=fission-lint /fission-lint /fission-lint
WORKDIR /app
COPY deploy/runtimes/python/*.py ./
# The base image has no bytecode, and the runtime cannot write any: each start would compile it again.
# After waitress come the stock image's libraries, which functions import without bundling them.
RUN pip install --no-cache-dir 'flask==3.1.*' 'waitress==3.0.2' \
    'chardet==7.*' 'gevent==25.*' 'hiredis==3.*' 'httplib2==0.31.*' 'python-dateutil==2.*' 'redis==7.*' 'requests==2.*' 'sentry-sdk==2.*' \
    && python3 -m compileall -q /app /usr/local/lib/python3.13
ENV HOME=/tmp
USER 10001:10001
EXPOSE 8888
ENTRYPOINT ["python3", "/app/server.py"]
