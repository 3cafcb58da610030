# Headgate on the official Envoy image. The module must need no newer C library than that image has, hence bookworm.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install PREFIX=/usr DESTDIR=/out

FROM envoyproxy/envoy:v1.40.0
COPY --from=build /out/usr/bin/headgate /usr/bin/headgate
COPY --from=build /out/usr/lib/libheadgate.so /usr/lib/libheadgate.so
COPY --from=build /out/usr/share/doc/headgate/LICENSE /usr/share/doc/headgate/LICENSE
USER 65532:65532
ENTRYPOINT ["/usr/bin/headgate"]
CMD ["run", "-c", "/etc/headgate/headgate.yaml"]
