"""Export, erasure and retention of user data."""
