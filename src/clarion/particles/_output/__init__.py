"""Ways to get particles out of a system: readings, samples, vertices and visitors."""
