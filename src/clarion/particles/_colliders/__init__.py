"""The built-in colliders, and continuous collision with them."""
