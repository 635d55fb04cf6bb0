"""Other projects' checkpoints, renamed to our layout."""
