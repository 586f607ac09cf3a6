# This image has not been built or run by the project's tests. See docs/operations.md.
FROM python:3.13-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git subversion tini \
    && rm -rf /var/lib/apt/lists/*

COPY locks/run.txt /src/locks/run.txt
RUN pip install --no-cache-dir --require-hashes --requirement /src/locks/run.txt
COPY pyproject.toml README.md LICENSE /src/
COPY src /src/src
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --create-home --uid 1000 forgehand \
    && install --directory --owner forgehand --mode 700 /data

USER forgehand
ENV FORGEHAND_HOME=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080, timeout=5); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]

# tini collects the processes that git and the sandbox leave behind.
ENTRYPOINT ["tini", "--", "forgehand"]
CMD ["serve", "--config", "/etc/forgehand/server.yml", "--host", "0.0.0.0", "--port", "8080"]
