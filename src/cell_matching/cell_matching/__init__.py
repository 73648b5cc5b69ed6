"""Refining a part's pose by matching its CAD edges to the image."""
