"""Work an exercise's panel as a learner does: by its dropdowns and buttons."""

import re
from html import unescape


def text(panel):
    """All that a learner can read in the panel, but for its picture."""
    page = panel.page
    main = page.main if isinstance(page.main, str) else ""
    html = " ".join([page.above, page.bar, main, page.why, page.below, page.status])
    return unescape(re.sub("<[^>]*>", "", html))


def sheet(panel):
    model = panel.model
    while not hasattr(model, "attempt"):
        model = model.inner
    return model


def labels_for(panel, answer):
    """The words to pick in each dropdown, for an answer as the exercise gives it."""
    if parents := answer.get("parents"):
        words = [state.replace("running", "still running") for state in parents]
        return {"parents": str(len(words))} | {f"parent_{n}": w for n, w in enumerate(words, 1)}
    offers = panel.model.choices()
    return {
        key: next(words for words, each in offers[key].options.items() if each == value)
        for key, value in answer.items()
    }


def check(panel, answer):
    """Enter the answer and press Check. Gives the verdict."""
    for key, words in labels_for(panel, answer).items():
        panel.dropdowns[key].label = words
    panel.act("check")
    assert panel.error is None
    return sheet(panel).attempt.feedback.right
