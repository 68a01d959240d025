"""Text, pictures and buttons that the messages of several Cogs share."""
