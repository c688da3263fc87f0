"""Where, when and how particles are born."""
