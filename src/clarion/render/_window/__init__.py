"""The live window, and what the user does to it."""
