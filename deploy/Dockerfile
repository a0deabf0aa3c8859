# One image for the server, the workers and `dpppo serve`. Build it from the repository's root.
FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1
COPY tools/install_torch.sh /src/
RUN python -m venv /opt/dpppo && sh /src/install_torch.sh /opt/dpppo/bin/python
COPY pyproject.toml README.md LICENSE /src/
COPY common /src/common
COPY server /src/server
COPY worker /src/worker
RUN /opt/dpppo/bin/pip install /src

FROM python:3.11-slim
COPY --from=build /opt/dpppo /opt/dpppo
COPY deploy/as-dpppo.sh deploy/provision.sh /opt/dpppo/bin/
RUN useradd --uid 10001 --home-dir /tmp dpppo && install -d -o dpppo /cache /runs
# The two MALLOC settings keep glibc from returning each freed gradient's pages to the kernel.
ENV PATH=/opt/dpppo/bin:$PATH \
    NUMBA_CACHE_DIR=/cache/numba \
    MPLCONFIGDIR=/cache/matplotlib \
    MALLOC_MMAP_THRESHOLD_=33554432 \
    MALLOC_TRIM_THRESHOLD_=67108864 \
    PYTHONUNBUFFERED=1
USER 10001:10001
CMD ["dpppo", "--help"]
