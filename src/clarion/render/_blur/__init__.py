"""Motion blur, depth of field and antialiasing."""
