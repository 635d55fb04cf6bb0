"""From a model file and videos to results."""
