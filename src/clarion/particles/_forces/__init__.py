"""What accelerates particles."""
