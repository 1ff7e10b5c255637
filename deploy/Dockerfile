# In the repository's root: docker build -f deploy/Dockerfile -t harken .

FROM debian:bookworm-slim AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates g++ python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/harken \
    && /opt/harken/bin/pip install --no-cache-dir '/source[server,wyoming]' s3fs

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin harken \
    && install -d -o harken -g harken /data
COPY --from=build /opt/harken /opt/harken
# The library is in /data/harken, beside the compiled models and their downloads.
ENV PATH=/opt/harken/bin:$PATH XDG_DATA_HOME=/data HARKEN_CACHE=/data/models HF_HOME=/data/hub
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# The first start downloads and compiles the model. A proxy for that must not get this request.
HEALTHCHECK --interval=10s --timeout=10s --start-period=15m \
    CMD no_proxy=127.0.0.1 python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"
ENTRYPOINT ["harken"]
CMD ["serve", "--host", "0.0.0.0"]
