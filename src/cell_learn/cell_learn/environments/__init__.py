"""Gymnasium environments, and the one form in which the learner sees them."""
