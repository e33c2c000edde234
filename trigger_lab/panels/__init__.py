"""The live panels. They read a trace and know no trigger rule.

Each is a plain model (`model.py`) that gives its dropdowns as data and its page as HTML. One class,
`Panel`, puts any model on screen, with `panel.js` and `panel.css` as the browser's part.
The HTML is in `templates.html`.
"""
