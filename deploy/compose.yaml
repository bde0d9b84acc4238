# Untested: no container engine was at hand. See docs/fleet.md.
# ./signer holds config.toml with its certificate and tokens, and policy.toml.
services:
  database:
    image: postgres:18
    environment:
      POSTGRES_USER: sealtrail
      POSTGRES_PASSWORD: ${PGPASSWORD:?choose a password}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sealtrail]
      interval: 2s

  signer:
    build: { context: .., dockerfile: deploy/Dockerfile }
    restart: unless-stopped
    deploy: { replicas: 3 }
    depends_on:
      database: { condition: service_healthy }
    environment:
      # In clear, since this network does not leave the machine.
      SEALTRAIL_STORE: postgres://sealtrail@database/sealtrail?sslmode=disable
      PGPASSWORD: ${PGPASSWORD}
    ports: ["127.0.0.1:8443-8445:8443"]
    volumes:
      - keys:/keys
      - ./signer:/etc/signer:ro
      - ./signer/policy.toml:/var/lib/sealtrail/policy.toml:ro

volumes:
  database:
  keys:
