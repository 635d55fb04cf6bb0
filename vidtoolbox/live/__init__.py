"""Cameras, network streams and growing files, for `watch`."""
