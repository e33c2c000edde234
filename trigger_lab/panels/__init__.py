"""The live panels, made of ipywidgets. They read a trace and know no trigger rule."""
