"""Panels, operators, preferences and the settings that an object stores."""
