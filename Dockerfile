# Two images: `--target cpu` (the default) and `--target gpu`. See docs/deployment.md.

ARG BASE=python:3.11-slim-bookworm

FROM $BASE AS tools
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/moalign/bin:$PATH
RUN python -m venv /opt/moalign
WORKDIR /src

FROM tools AS wheel
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheels .

FROM tools AS cpu-packages
# An index of torch's CPU builds. Without one, torch brings gigabytes of CUDA libraries on Linux.
ARG TORCH_INDEX=""
COPY requirements/cpu.in requirements/cpu.txt ./
RUN if [ -n "$TORCH_INDEX" ]; then pip install --no-deps --index-url "$TORCH_INDEX" --requirement cpu.in; fi \
    && pip install --requirement cpu.txt

FROM tools AS gpu-packages
COPY requirements/gpu.txt ./
RUN pip install --no-deps --requirement gpu.txt

FROM $BASE AS runtime
ENV PATH=/opt/moalign/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    XDG_CACHE_HOME=/cache \
    NUMBA_CACHE_DIR=/cache/numba \
    MOALIGN_HOST=0.0.0.0 \
    MOALIGN_PORT=8000
# A new named volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --create-home moalign && install -d -o moalign -g moalign /bundle /cache
WORKDIR /home/moalign
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['MOALIGN_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["moalign"]
CMD ["serve", "/bundle"]

# The wheel asks for faiss-cpu, which must never lie beside faiss-gpu: hence --no-deps.
FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=gpu-packages /opt/moalign /opt/moalign
RUN --mount=type=bind,from=wheel,source=/wheels,target=/wheels pip install --no-cache-dir --no-deps /wheels/*.whl
USER 10001
RUN python -m moalign.app.kernels

FROM runtime AS cpu
COPY --from=cpu-packages /opt/moalign /opt/moalign
RUN --mount=type=bind,from=wheel,source=/wheels,target=/wheels pip install --no-cache-dir --no-deps /wheels/*.whl
USER 10001
RUN python -m moalign.app.kernels
