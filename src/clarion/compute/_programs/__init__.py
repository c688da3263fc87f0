"""Building and caching programs."""
