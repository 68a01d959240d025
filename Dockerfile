FROM python:3.15-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY bot bot
COPY gentle_rain gentle_rain
COPY migrations migrations
COPY render render
RUN python -m venv /opt/gentle-rain \
    && /opt/gentle-rain/bin/pip install --no-cache-dir --constraint constraints.txt '.[metrics]'

FROM python:3.15-slim
COPY --from=build /opt/gentle-rain /opt/gentle-rain
ENV PATH=/opt/gentle-rain/bin:$PATH
# How the bot's messages name its commands. compose.yaml sets another.
ENV GENTLE_RAIN_COMMAND="docker run --rm -it --env-file .env --volume gentle-rain:/data gentle-rain"
# A new volume takes its owner from this folder.
RUN install --directory --owner 10001 --group 10001 --mode 700 /data
USER 10001:10001
# The database's default path is relative, so it lands in the volume.
WORKDIR /data
VOLUME /data
ENTRYPOINT ["gentle-rain"]
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["gentle-rain", "health", "/tmp/gentle-rain.health"]
# Docker would restart the bot after exit 78, and each restart would log in again.
CMD ["run", "--health-file", "/tmp/gentle-rain.health", "--idle-on-config-error"]
