FROM python:3.14-slim

# For NVIDIA GPUs, pass --build-arg TORCH_INDEX=https://pypi.org/simple
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 OPENBLAS_NUM_THREADS=1 MALLOC_MMAP_THRESHOLD_=16777216 MALLOC_TRIM_THRESHOLD_=134217728

WORKDIR /src
COPY requirements.lock .
RUN pip install --constraint requirements.lock --index-url "$TORCH_INDEX" \
    --extra-index-url https://pypi.org/simple torch
COPY . .
RUN pip install --constraint requirements.lock ".[edge]" \
    && useradd --create-home hazecast \
    && install --directory --owner=hazecast /home/hazecast/.cache

USER hazecast
WORKDIR /home/hazecast
ENTRYPOINT ["hazecast"]
