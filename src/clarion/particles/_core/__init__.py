"""Systems and worlds, the protocols for models and solvers, and the step.

Records hold settings, and a run holds progress. run.py has the time, the schedule of births and the solver, and is
replaced at a reset. A record only counts calls such as `teleport` or `emit`, and each system notes how many it has
seen.
"""
