"""Statistics and plots over finished runs. Nothing here needs PyTorch."""
