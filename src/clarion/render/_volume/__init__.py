"""The volume renderer, which draws gases."""
