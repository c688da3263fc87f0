"""Buffers, and the transfers to and from them."""
