# Untested: no container engine was at hand. Build it from the repository's root.
FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:trixie-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -r /var/lib/apt/lists \
    && useradd --system sealtrail && install -d -o sealtrail -m 700 /var/lib/sealtrail /keys
COPY --from=build /source/target/release/sealtrail /usr/local/bin/
USER sealtrail
ENV SEALTRAIL_HOME=/var/lib/sealtrail
EXPOSE 8443
ENTRYPOINT ["sealtrail"]
CMD ["--json", "signer", "serve", "--config", "/etc/signer/config.toml", "--keys", "/keys"]
