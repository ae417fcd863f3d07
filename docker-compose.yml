# The service does not start without a key:
#   echo "MARKOVFACE_API_KEYS=$(openssl rand -hex 24)" > .env && docker compose up
services:
  markovface:
    build: .
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      - MARKOVFACE_API_KEYS
      - MARKOVFACE_RECOGNIZE_KEYS
      - MARKOVFACE_FEATURES
      - MARKOVFACE_FALSE_MATCH_RATE
      - MARKOVFACE_MIN_FACE_SIZE
      - MARKOVFACE_THREADS
    volumes:
      - data:/data
    restart: unless-stopped

volumes:
  data:
