"""Measuring where the camera, the table and the tool are, from images and reported poses."""
