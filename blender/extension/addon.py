"""The extension's identity in Blender."""

# The name under which Blender keeps its preferences and its user folder. It depends on the repository that holds it.
PACKAGE = str(__package__)
