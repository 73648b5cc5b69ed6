"""Image sources other than a RealSense, which has a driver of its own."""
