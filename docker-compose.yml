# The production set-up: PostgreSQL, any number of replicas, and a proxy on 127.0.0.1:8000.
#   printf 'MARKOVFACE_API_KEYS=%s\nPOSTGRES_PASSWORD=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
#   docker compose up --detach --scale markovface=2
services:
  markovface:
    build: .
    environment:
      MARKOVFACE_API_KEYS: ${MARKOVFACE_API_KEYS:?set it in .env, as the top of docker-compose.yml shows}
      MARKOVFACE_DATABASE_URL: ${MARKOVFACE_DATABASE_URL:-postgresql://markovface@database/markovface}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as the top of docker-compose.yml shows}
      MARKOVFACE_FEATURES: ${MARKOVFACE_FEATURES:-sface}
      MARKOVFACE_RECOGNIZE_KEYS:
      MARKOVFACE_DETECTOR:
      MARKOVFACE_FALSE_MATCH_RATE:
      MARKOVFACE_MIN_FACE_SIZE:
      MARKOVFACE_THREADS:
      MARKOVFACE_LARGE_COLLECTION:
      MARKOVFACE_DATABASE_TIMEOUT:
      MARKOVFACE_POSE_MODEL:
      # These two are folders in the container, so mount them below.
      MARKOVFACE_MODEL_DIR:
      MARKOVFACE_TRAINED_MODELS:
    volumes:
      - cache:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      database:
        condition: service_healthy

  database:
    image: pgvector/pgvector:0.8.1-pg17-trixie # on the Debian release of postgres:17, so that text sorts as it did
    command: [postgres, -c, "shared_buffers=${POSTGRES_SHARED_BUFFERS:-1GB}"]
    shm_size: 2gb # in which parallel workers build an index
    environment:
      POSTGRES_USER: markovface
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as the top of docker-compose.yml shows}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=markovface]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  proxy:
    image: nginxinc/nginx-unprivileged:1.28.0-alpine
    ports:
      - "127.0.0.1:8000:8080"
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on:
      markovface:
        condition: service_healthy

volumes:
  cache:
  database:
