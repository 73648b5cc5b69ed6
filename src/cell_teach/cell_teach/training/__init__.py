"""The two networks, and how they learn."""
