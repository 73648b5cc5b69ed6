"""Perception for policies, trained on labelled pictures first (Bitter, 5.3 and 6.2)."""
