"""Keeps episodes and draws batches from them, in NumPy alone."""
