# From the repository's root: docker build -f examples/support/Dockerfile -t support .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/support ./examples/support && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/support /support
COPY --from=build --chown=nonroot:nonroot /out/data /data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/support"]
CMD ["--addr", ":8080", "--db", "/data/support.db"]
