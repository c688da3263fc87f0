"""Spray, foam and bubbles, which a liquid makes and carries."""
