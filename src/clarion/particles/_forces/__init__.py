"""The built-in forces."""
