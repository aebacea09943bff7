# The environment server and its web page, with no torch. See docs/integrations.md.
FROM python:3.11-slim

COPY . /tmp/viveka
RUN pip install --no-cache-dir "/tmp/viveka[server]" && rm -rf /tmp/viveka

# A Hugging Face Space runs its container as user 1000.
RUN useradd --create-home --uid 1000 viveka
USER viveka
WORKDIR /home/viveka

# OpenEnv's tools expect port 8000.
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
CMD ["viveka", "env-server", "env_server.host=0.0.0.0", "env_server.port=8000"]
