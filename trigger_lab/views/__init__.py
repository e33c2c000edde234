"""Pictures and widgets. They read a trace and know no trigger rule."""
