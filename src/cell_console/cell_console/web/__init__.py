"""The operator's web page, and the markers for RViz."""
