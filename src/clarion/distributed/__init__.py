"""Plays one scene on several devices, as threads or as MPI's ranks."""
