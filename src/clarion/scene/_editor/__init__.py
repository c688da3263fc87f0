"""Edits a scene while it plays. Nothing here needs a window."""
