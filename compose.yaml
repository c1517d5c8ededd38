# docker compose up -d
#     The bot alone, with SQLite in a volume.
#
# docker compose --profile postgres up -d
#     In .env: POSTGRES_PASSWORD=PASSWORD
#              BACKSCROLL_DATABASE=postgresql://backscroll:PASSWORD@postgres/backscroll
#
# docker compose --profile ollama up -d && docker compose exec ollama ollama pull llama3.2:3b
#     In .env: OPENAI_BASE_URL=http://ollama:11434/v1
#              BACKSCROLL_MODEL=llama3.2:3b
#              BACKSCROLL_CONTEXT_TOKENS=8192

services:
  backscroll:
    build:
      context: .
      args:
        EXTRAS: ${EXTRAS:-mcp,postgres}
    env_file: .env
    restart: unless-stopped
    stop_grace_period: 1m
    volumes:
      - data:/data
    depends_on:
      postgres:
        condition: service_healthy
        required: false

  postgres:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: backscroll
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U backscroll
      interval: 5s
      retries: 12
    volumes:
      - postgres:/var/lib/postgresql/data

  ollama:
    profiles: [ollama]
    image: ollama/ollama
    restart: unless-stopped
    environment:
      OLLAMA_CONTEXT_LENGTH: ${BACKSCROLL_CONTEXT_TOKENS:-4096}
    volumes:
      - ollama:/root/.ollama

volumes:
  data:
  postgres:
  ollama:
