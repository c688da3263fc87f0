"""An executor whose workers are devices."""
