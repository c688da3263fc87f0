"""What any emitter may add to its births: a region, random colours and a delay."""
