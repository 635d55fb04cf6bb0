"""Streams of the models that encode a video once."""
