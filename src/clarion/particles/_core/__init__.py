"""Systems and worlds, the protocols for models and solvers, and the step."""
