"""Parts between a backbone and the heads."""
