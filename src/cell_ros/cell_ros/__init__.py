"""Node plumbing: start and exit, QoS, conversions and calls with deadlines."""
