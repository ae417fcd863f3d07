FROM python:3.12.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY app app
COPY migrations migrations
COPY models_store models_store
# Serving needs no installer, no library's tests, no device but the CPU, and no model format but ONNX.
RUN python -m venv /opt/markovface \
    && /opt/markovface/bin/pip install --no-cache-dir --constraint requirements.lock . \
    && /opt/markovface/bin/pip uninstall --yes pip setuptools \
    && cd /opt/markovface/lib/python*/site-packages \
    && find numpy scipy numba llvmlite -type d -name tests -prune -exec rm -r {} + \
    && cd openvino/libs \
    && rm *_gpu_* *_npu_* *_tensorflow_* *_pytorch_* *_paddle_* *_jax_* *_gguf_* cache.json --force

FROM python:3.12.11-slim-bookworm
RUN useradd --system --uid 10001 markovface && install -d -o markovface -m 700 /data
COPY --from=build /opt/markovface /opt/markovface
# The volume is all that is written: compiled kernels, which suit one processor, downloads, and uploads in passing.
ENV PATH=/opt/markovface/bin:$PATH \
    MARKOVFACE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    HF_HOME=/data/hub \
    TMPDIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=300s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["markovface"]
CMD ["serve", "--host", "0.0.0.0"]
