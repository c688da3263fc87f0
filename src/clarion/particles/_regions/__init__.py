"""Parts of space that limit a force or an emitter."""
