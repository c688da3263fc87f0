"""How shards merge what they have drawn."""
