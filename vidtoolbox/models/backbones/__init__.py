"""Networks from frames to named features."""
