# Crowded pictures of parts at rest, from near where the cell's camera is.
# Every key has its default; docs/generating.md lists them.
format: 1
