"""A gas's fields, as other packages and other systems use them. grid.py describes them."""
