FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore \
    NUMBA_CACHE_DIR=/var/cache/mixmeter \
    XDG_DATA_HOME=/var/lib \
    MIXMETER_HOST=0.0.0.0

WORKDIR /src
COPY deploy/requirements.txt ./
RUN pip install --require-hashes --only-binary :all: -r requirements.txt

COPY pyproject.toml README.md ./
COPY service service
COPY clients/python/mixmeter_client clients/python/mixmeter_client
RUN pip install --no-deps --no-build-isolation . \
    && useradd --uid 10001 --user-group --create-home mixmeter \
    && install -d -o mixmeter -g mixmeter /var/cache/mixmeter /var/lib/mixmeter

USER 10001:10001
WORKDIR /var/lib/mixmeter
RUN python -m mixmeter.api.warm

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('MIXMETER_PORT', 8000))); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["mixmeter"]
CMD ["serve"]
