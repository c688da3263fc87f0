"""Reads Blender's evaluated scene into plain tables, one frame at a time."""
