"""Making widgets cheaply. Each costs the browser time, and so does its layout and its style."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
from traitlets import Int


class Dropdown(widgets.Dropdown):  # type: ignore[misc]
    """ipywidgets echoes a choice to other tabs before acting on it. Here the picture goes first."""

    index = Int(None, allow_none=True).tag(sync=True, echo_update=False)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        super().set_state(sync_data)
        echo = {"method": "echo_update", "state": {"index": self.index}, "buffer_paths": []}
        self.comm.send(echo)


WHOLE_LABEL = {"description_width": "initial"}
LOOKS: dict[type, tuple[dict[str, str], dict[str, str]]] = {  # the layout and the style
    Dropdown: ({"width": "auto", "max_width": "100%", "margin": "2px 14px 2px 2px"}, WHOLE_LABEL),
    widgets.Button: ({"width": "auto"}, {}),
    widgets.HBox: ({"flex_flow": "row wrap", "align_items": "center"}, {}),
    widgets.HTML: ({"margin": "2px"}, {}),
    widgets.IntSlider: ({"width": "200px"}, WHOLE_LABEL),
    widgets.Play: ({}, {}),
    widgets.ToggleButtons: ({}, {"button_width": "auto"}),
}
_parts: dict[object, widgets.Widget] = {}


def _shared(kind: type, traits: dict[str, str]) -> widgets.Widget:
    key = (kind, *traits.items())
    if key not in _parts or _parts[key].comm is None:  # closed, as by Widget.close_all()
        _parts[key] = kind(**traits)
    return _parts[key]


def _layout(kind: type, visible: bool) -> widgets.Layout:
    return _shared(widgets.Layout, LOOKS[kind][0] if visible else {"display": "none"})


def make(kind: Any, visible: bool = True, **traits: Any) -> Any:
    """A widget that shares its layout and its style with all others of its kind."""
    if hasattr(kind, "style"):
        traits["style"] = _shared(kind.style.klass, LOOKS[kind][1])
    return kind(layout=_layout(kind, visible), **traits)


def show(widget: widgets.Widget, visible: bool) -> None:
    widget.layout = _layout(type(widget), visible)


def row(children: Sequence[widgets.Widget]) -> widgets.HBox:
    return make(widgets.HBox, children=children)


def button(text: str, action: Callable[[], object], visible: bool = True) -> widgets.Button:
    made = make(widgets.Button, visible, description=text)
    made.on_click(lambda _: action())
    return made


def close_all(items: Sequence[widgets.Widget]) -> None:
    """Close widgets with all inside them, which ipywidgets would keep alive."""
    for item in items:
        close_all(getattr(item, "children", ()))
        if type(item) not in LOOKS:
            item.layout.close()
        item.close()
