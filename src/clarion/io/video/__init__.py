"""Pictures to video and image files."""
