# The builder needs Go and make. The programs are static, so the base needs nothing.
ARG BUILDER_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

# Go cross-compiles, so the builder runs natively whatever the target.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make static PLATFORMS=linux/$TARGETARCH PROGRAMS="$(echo ./cmd/berth-*)"

FROM $BASE_IMAGE
ARG TARGETARCH
LABEL org.opencontainers.image.title="Berth" \
      org.opencontainers.image.description="A second Kubernetes scheduler, for databases." \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /src/bin/static/linux/$TARGETARCH/berth-* /src/LICENSE /
# Numeric, so that the kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 10259
ENTRYPOINT ["/berth-scheduler"]
