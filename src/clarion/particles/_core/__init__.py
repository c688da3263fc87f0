"""A system, its storage and its step."""
