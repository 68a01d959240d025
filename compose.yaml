# docs/hosting.md says how to use this.

services:
  bot:
    build: .
    image: gentle-rain
    env_file: .env
    environment:
      # In the volume, whatever .env says: anywhere else would go with the container.
      RAIN_DATABASE: /data/gentle-rain.db
      # How the bot's messages name its commands.
      GENTLE_RAIN_COMMAND: docker compose run --rm bot
    volumes:
      - data:/data
    # Comes back after a reboot. The bot slows its own crash loop, by a count kept in the volume.
    # After a wrong setting it idles, and the image's health check fails.
    restart: unless-stopped
    init: true
    logging:
      driver: local # rotates, where the default grows until the disk is full

volumes:
  data:
    # The volume of the `docker run` steps too, so that changing over keeps the games.
    name: gentle-rain
