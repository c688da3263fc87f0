"""Rigid bodies: their mass, their motion and their contacts. A solver adds the push of its own matter."""
