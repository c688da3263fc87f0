"""Plays one scene on several devices. It serves the command line, and is not public API.

Each device holds a shard of the particles. Shards talk through a `communicator`, which is made of `threads` or of `mpi`
ranks. `device_choice` gives each its device, and `player` runs it.
"""
