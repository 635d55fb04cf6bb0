"""One HTML page of results that works offline."""
