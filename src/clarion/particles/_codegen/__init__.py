"""Joins a system's kernel modules into one program."""
