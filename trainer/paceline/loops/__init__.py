"""How collecting and learning take turns."""
