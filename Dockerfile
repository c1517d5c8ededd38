FROM python:3.13-slim AS build
ARG EXTRAS=mcp,postgres
WORKDIR /src
COPY . .
# wordllama has no wheel for ARM. Only its two model files are read, so the x86 wheel serves.
RUN python -m venv /opt/backscroll \
    && /opt/backscroll/bin/pip install --no-cache-dir -c constraints.txt wordllama --no-deps \
        --only-binary :all: --platform manylinux2014_x86_64 \
        --target /opt/backscroll/lib/python3.13/site-packages \
    && /opt/backscroll/bin/pip install --no-cache-dir -c constraints.txt ".[${EXTRAS}]"

FROM python:3.13-slim
# For names in the graph's picture.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-dejavu-core fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --no-create-home --home-dir /data backscroll \
    && install -d -o backscroll -m 700 /data
COPY --from=build /opt/backscroll /opt/backscroll
# The default database follows XDG_DATA_HOME, so an empty BACKSCROLL_DATABASE is safe too.
ENV PATH="/opt/backscroll/bin:$PATH" XDG_DATA_HOME=/data PYTHONUNBUFFERED=1
USER backscroll
WORKDIR /data
VOLUME /data
ENTRYPOINT ["backscroll"]
CMD ["run"]
