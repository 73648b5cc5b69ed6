"""Turning photos, with or without labels, into pictures to train on."""
