# Build it from the root of the repository: docker build -f deploy/Dockerfile -t IMAGE .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin scalecheck

FROM debian:bookworm-slim
COPY --from=build /src/target/release/scalecheck /usr/local/bin/scalecheck
USER 65532:65532
EXPOSE 9753
ENTRYPOINT ["scalecheck"]
