"""The command line: its commands, and the settings that they share."""
