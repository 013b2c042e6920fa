# One image with all three programs. docs/docker.md says how to run them.
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/ ./home-server ./neighbor-server ./mobile-agent

FROM alpine:3.22
# A new volume takes its owner from the directory that it covers.
RUN adduser -D -u 10001 fieldcast && mkdir -m 700 /data /invites && chown fieldcast /data /invites
COPY --from=build /out/ /usr/local/bin/
USER 10001
CMD ["home-server", "serve", "--data", "/data"]
