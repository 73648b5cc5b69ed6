"""The cell command, the graph of nodes, its launch file and the benchmarks."""
