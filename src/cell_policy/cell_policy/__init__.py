"""Runs exported policies on the arm, with no training library."""
