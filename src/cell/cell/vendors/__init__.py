"""What the makers' packages add to the graph, as data for the launch file."""
