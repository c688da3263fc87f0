"""Edits a scene while it plays. Nothing here needs a window.

A draft is the file's text, with the values that replace those in it. Undo, the "unsaved" mark and merging all compare
drafts. Values go into the text only at a save, and only their statements are rewritten. Adding or removing a table
changes the text and builds a new player, so the window cannot drift from what the file would give.
"""
