"""Finding devices, and what is known of them and their drivers."""
