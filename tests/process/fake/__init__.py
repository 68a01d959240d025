"""A fake Discord on loopback, for running the bot as a real process.

It follows Discord's documentation, and has not been compared with the real service. It models:
- plain and V2 messages, their limits, mentions and notifications (messages)
- commands, clicks, selects, autocomplete, and an interaction token's rules (interactions)
- channels, DMs and threads, with the bot's and each member's permissions (channels)
- guilds with and without the bot, their roles and their compressed events (guilds, gateway)
- the command list, the developer portal's settings, and each HTTP route (routes)
- latency, a shared uplink, the global rate limit, and injected faults (api, network, faults)
- per-route rate limits, with their headers and 429s, if a test enables them (buckets)

It omits embeds, modals, members' own messages and role hierarchies.
"""
