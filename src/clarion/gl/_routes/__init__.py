"""The four ways to share memory with OpenGL, and what they have in common."""
