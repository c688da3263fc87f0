"""Joins a system's kernel modules into one program.

Settings reach the kernel in a constant buffer, so changing a value compiles nothing.
"""
