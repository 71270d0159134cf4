"""Pure maths over arrays. Nothing here knows of networks."""
