"""A flock, by Reynolds's rules."""
