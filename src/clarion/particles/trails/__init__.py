"""The recent paths of particles, for `Appearance.trail`. It is shared within Clarion, and is not public API."""
