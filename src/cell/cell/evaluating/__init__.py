"""`cell evaluate`: its course, its figures and its page."""
