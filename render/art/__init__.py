"""The pieces that pictures are made of, each painted in code and kept as a sprite."""
