"""A run as a graph, a timeline, a grid or a table, drawn by matplotlib. No widgets.

A `Picture` is a list of shapes in their places, and each shape is a matplotlib artist
(`marks.py`). `figures.py` puts the artists on an Axes, for `run.plot()`. For a panel, `backend.py`
draws each distinct artist once, and `svg.py` puts the result wherever that shape appears.
"""
