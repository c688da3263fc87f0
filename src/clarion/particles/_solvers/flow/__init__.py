"""Models in which velocity is a field."""
