"""What particles bounce off."""
