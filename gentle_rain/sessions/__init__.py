"""Game sessions: `turns` decides, `repository` stores, and the services combine the two."""
