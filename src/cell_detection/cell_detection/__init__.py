"""Boxes and classes from a colour image."""
