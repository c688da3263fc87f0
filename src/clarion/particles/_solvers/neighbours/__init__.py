"""The parts that fluids and flocks share, as models whose particles act on their neighbours."""
