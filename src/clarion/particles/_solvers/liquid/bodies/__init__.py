"""The push of a liquid on rigid bodies, and theirs on it."""
