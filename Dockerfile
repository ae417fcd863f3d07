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
# The volume is all that is written: compiled kernels, which suit one processor, downloads, and uploads in passing.
ENV PATH=/opt/markovface/bin:$PATH \
    MARKOVFACE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    HF_HOME=/data/hub \
    MPLCONFIGDIR=/data/matplotlib \
    TMPDIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=300s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["markovface"]
CMD ["serve", "--host", "0.0.0.0"]
