"""Joins a gas to other systems, whose particles feed it and ride on it."""
