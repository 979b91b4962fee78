# docker build --target fission-bundle .
# docker build --target fetcher .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
RUN apt-get update && apt-get download libjs-codemirror && dpkg-deb --extract libjs-codemirror_*.deb /editor
COPY hack hack
COPY cmd cmd
COPY pkg pkg
RUN hack/stage-editor.sh /editor
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    upstream=github.com/fission/fission && \
    version=$(go list -m -f '{{.Version}}' $upstream) && \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -buildvcs=false -ldflags "-s -w -X $upstream/pkg/info.Version=$version" -o /out/ \
        ./cmd/fission-bundle $upstream/cmd/fetcher

FROM gcr.io/distroless/static-debian12 AS base
USER 10001:10001

FROM base AS fetcher
COPY --from=build /out/fetcher /fetcher
ENTRYPOINT ["/fetcher"]

FROM base AS fission-bundle
COPY --from=build /out/fission-bundle /fission-bundle
ENTRYPOINT ["/fission-bundle"]
