"""Training: what MMEngine's Runner needs from us."""
