"""Plays one scene on several devices. It serves the command line, and is not public API.

Each device holds a shard of the particles. Shards talk through a `communicator`, which is made of `threads` or of `mpi`
ranks. `device_choice` gives each its device, and `player` runs it.

Slots are divided among the shards in stripes of 4,096 or more, so the work is even when a system is only part full. A
particle's random numbers and id follow from its slot, and the splatter adds integers, so the result does not depend on
the number of shards. Shards exchange:

- each stripe's free slots, at most 4 KiB a shard, in a step with births from a rate or a burst;
- 16 KiB of positions a shard, at most every sixth frame, if the camera frames the scene by itself;
- the lit pixels of the accumulation buffer, in each frame. CPUs that draw added light each take a band of rows, and
  send rank 0 that part of the picture. Otherwise the buffers are merged up a binomial tree, and rank 0 makes it all.

A shard that waits also watches for another's failure, so a job does not hang. After a failure the others get 10 s to
close their files. If rank 0 is stuck, the rank that failed ends the job after about 20 s.
"""
