"""`cell doctor`: what is looked at, and what is concluded. Nothing here commands a motion."""
