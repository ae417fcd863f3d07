FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY app app
COPY migrations migrations
COPY models_store models_store
RUN python -m venv /opt/markovface \
    && /opt/markovface/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.12-slim
RUN useradd --system --uid 10001 markovface && install -d -o markovface -m 700 /data
COPY --from=build /opt/markovface /opt/markovface
# Kernels are compiled for the processor that runs them, so their cache lives in the volume.
ENV PATH=/opt/markovface/bin:$PATH \
    MARKOVFACE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels
USER markovface
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["markovface"]
CMD ["serve", "--host", "0.0.0.0"]
