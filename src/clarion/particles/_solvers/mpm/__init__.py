"""Sand, snow and jelly, by the material point method."""
