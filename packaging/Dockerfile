# The released image: the static binary and root certificates. packaging/image-context lays it out.
FROM scratch
ARG TARGETARCH
COPY ca-certificates.crt /etc/ssl/certs/
COPY $TARGETARCH/scalecheck /usr/local/bin/
USER 65532:65532
EXPOSE 9753
ENTRYPOINT ["/usr/local/bin/scalecheck"]
