# docs/reference/install.md says how to run it. Settings come from your shell, or from a file named .env beside this one.
name: throughline

services:
  throughline:
    build:
      context: .
      args:
        CODEX: ${CODEX:-}
    restart: unless-stopped
    # Reaps the processes that agents leave behind.
    init: true
    # Longer than drainSeconds, for which running turns may finish.
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:4747:4747
    environment:
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      GEMINI_API_KEY:
      THROUGHLINE_TOKEN:
      THROUGHLINE_DATABASE_URL:
    volumes:
      - data:/data
      - ${PROJECTS:-projects}:/projects
    depends_on:
      postgres:
        condition: service_healthy
        required: false

  postgres:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: throughline
      # The image refuses to start without one.
      POSTGRES_PASSWORD:
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that makes the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, throughline]
      interval: 2s
      retries: 30

volumes:
  data:
  projects:
  postgres:
