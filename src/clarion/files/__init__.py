"""Plumbing for files that every package shares."""
