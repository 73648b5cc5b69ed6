"""From pixels to the world."""
