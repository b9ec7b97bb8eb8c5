# From the repository's root:
#   docker build -f deploy/Dockerfile -t stream-ad .
#   docker build -f deploy/Dockerfile -t stream-ad:cuda --build-arg TORCH=cu130 .
FROM python:3.11-slim AS build

# Which of PyTorch's builds: cpu, or a CUDA version. A CUDA build brings its own libraries, and needs only the driver.
ARG TORCH=cpu
ENV UV_TORCH_BACKEND=$TORCH UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/stream-ad
RUN pip install --no-cache-dir "uv>=0.13" && uv venv $VIRTUAL_ENV

WORKDIR /source
COPY pyproject.toml ./
RUN uv pip install --requirements pyproject.toml \
    --extra avro --extra librdkafka --extra modbus --extra mqtt --extra opcua --extra sparkplug --extra vibration
COPY . ./
RUN uv pip install --no-deps .


FROM python:3.11-slim

RUN groupadd --gid 10001 stream-ad && useradd --uid 10001 --gid 10001 --create-home stream-ad \
    && install --directory --owner 10001 --group 10001 /var/cache/stream-ad
COPY --from=build /opt/stream-ad /opt/stream-ad

# The Monitor's loops are compiled here, and again on another kind of CPU. The services write only that cache and /tmp.
ENV PATH=/opt/stream-ad/bin:$PATH NUMBA_CACHE_DIR=/var/cache/stream-ad PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/stream-ad
RUN python -c "from stream_ad.monitoring.rehearsal import rehearse; rehearse()"
ENTRYPOINT ["stream-ad"]
CMD ["--help"]
