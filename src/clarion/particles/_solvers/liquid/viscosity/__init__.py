"""Implicit viscosity, by the variational method of Batty and Bridson (2008)."""
