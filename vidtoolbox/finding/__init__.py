"""Results before any labels: classifiers from words, and searches by words or by example."""
