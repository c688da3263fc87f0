"""Queues, events and waits."""
