FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/voxkernel \
    && /opt/voxkernel/bin/pip install --no-cache-dir '/source[postgres,server]'

FROM python:3.14-slim
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home voxkernel \
    && install -d -o voxkernel -g voxkernel -m 700 /data
COPY --from=build /opt/voxkernel /opt/voxkernel
# All that is written lies in /data: the default store, the model from `setup`, and compiled code.
ENV PATH=/opt/voxkernel/bin:$PATH XDG_DATA_HOME=/data XDG_CACHE_HOME=/data/cache NUMBA_CACHE_DIR=/data/cache/numba
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=120s --timeout=10s \
    CMD ["python", "-c", "from http.client import HTTPConnection as H; c = H('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["voxkernel"]
CMD ["serve", "--host", "0.0.0.0"]
