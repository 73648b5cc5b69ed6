"""The pick-and-place sequence and the operator's services."""
