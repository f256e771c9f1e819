# Build from the top of the repository; README.md has the commands.
FROM --platform=$BUILDPLATFORM golang:1.26 AS source
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
ENV CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH

FROM source AS build-deploy
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -trimpath -o /out/deploy ./claims/deploy

FROM source AS build-claims
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -trimpath -o /out/claims ./claims

# The claim agent, for AgentCore Runtime.
FROM gcr.io/distroless/static-debian12:nonroot AS runtime
COPY --from=build-deploy /out/deploy /deploy
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/deploy"]
CMD ["runtime", "--addr", "0.0.0.0:8080"]

# The whole application.
FROM gcr.io/distroless/static-debian12:nonroot AS app
COPY --from=build-claims /out/claims /claims
USER 65532:65532
WORKDIR /home/nonroot
EXPOSE 8080
ENTRYPOINT ["/claims"]
CMD ["serve"]
