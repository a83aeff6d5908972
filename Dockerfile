FROM python:3.13-slim AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/meshthreads
RUN /opt/meshthreads/bin/pip install --no-cache-dir -r requirements.txt
COPY . ./
# --build-arg EXTRAS=claude-code adds that harness.
ARG EXTRAS=""
RUN /opt/meshthreads/bin/pip install --no-cache-dir -c requirements-dev.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.13-slim
COPY --from=build /opt/meshthreads /opt/meshthreads
RUN useradd --uid 10001 --home-dir /data mesh && install -d -o mesh -g mesh -m 700 /data
ENV PATH=/opt/meshthreads/bin:$PATH MESH_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz', timeout=10)"]
CMD ["meshthreads", "up", "--host", "0.0.0.0"]
