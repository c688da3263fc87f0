"""Joins a gas to other systems, whose particles feed it and ride on it.

A trail is a visitor that the gas runs over its source, and a rider's force samples the gas's velocity. Neither keeps
anything between steps, so checkpoints need nothing for them. Where links form a cycle, the riders step first.
"""
