"""The daily post, which announces the day's shuffle and summarizes the previous day."""
