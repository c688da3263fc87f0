"""What the models share whose particles act on their neighbours."""
