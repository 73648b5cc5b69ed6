"""Runs a policy in environments: in this process, in others, or on a Ray cluster."""
