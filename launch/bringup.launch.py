"""Starts the simulated cell."""
