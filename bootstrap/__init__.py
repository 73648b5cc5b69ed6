"""What `./cell` does before the `cell` command can run. Standard library only."""
