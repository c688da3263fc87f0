"""The OpenCL device that all systems share."""
