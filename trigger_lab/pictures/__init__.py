"""A run as a graph, a timeline or a grid, drawn by matplotlib. No widgets."""
