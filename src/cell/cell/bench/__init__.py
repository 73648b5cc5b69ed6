"""Benchmarks, and the judge that reads the simulator's state."""
