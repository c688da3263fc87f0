"""Draws particles as lit and shadowed grains, such as sand and snow."""
