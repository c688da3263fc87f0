"""The velocity layer: how far what each pixel shows has moved since the last frame."""
