# UnderCover on Postgres, for one machine. See README.md.
name: undercover

services:
  app:
    build:
      context: ../..
      dockerfile: claims/deploy/Dockerfile
      target: app
    # With no identity provider the server listens on loopback only, so it needs the host's.
    network_mode: host
    environment:
      DATABASE_URL: postgres://undercover@127.0.0.1:54320/undercover?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      OPENROUTER_API_KEY:
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: undercover
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ports:
      - 127.0.0.1:54320:5432
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, undercover]
      interval: 2s
      retries: 30

volumes:
  records:
