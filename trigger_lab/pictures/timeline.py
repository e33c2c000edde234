"""The timeline: each task's tries and waits, and who holds the slots of each pool."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from math import ceil, inf
from typing import NamedTuple

from ..dag.states import FINAL, NONE, State
from ..dag.tasks import Sensor
from ..engine.attempts import poke_interval
from ..engine.snapshot import Snapshot
from ..engine.trace import DagRun, Event, TaskInstance
from ..why.words import clock, counted
from .axis import Axis
from .marks import DARK, Font, Item, Line, Spot, text_width
from .pools import MOST_SLOTS, Hold, Pool, pools_of
from .shapes import Picture
from .style import (
    BESIDE,
    HELD,
    LABEL,
    SMALL,
    Look,
    add_legend,
    add_note,
    labelled,
    look,
    paper,
    ring,
)
from .tasks import MOST_ROWS, first_rows, name_in, runs_beside

WIDTH, LEAST_SPAN = 570, 260  # it fits in a lab that stands beside its code
TAIL = 140  # after the last moment, with room for any state
ROW, BAR, TOP, MARK = 24, 18, 26, 18
MOST_BARS, MOST_POKES, MOST_HOLDS = 24, 29, 200
POKING, POKE = (State.RUNNING, State.UP_FOR_RESCHEDULE), Line(((0, 14), (0, 20)), None, DARK, 2)


class Bar(NamedTuple):
    start: float
    end: float | None  # None: it lasts at present
    state: State
    try_number: int


def bars(ti: TaskInstance, until: float) -> list[Bar]:
    """The states that lasted a while. Of very many, the middle ones are left out."""
    changes = _changes(ti, until)
    ends = [event.time for event in changes[1:]]
    found = [Bar(e.time, end, e.state, e.try_number) for e, end in zip_longest(changes, ends)]
    if len(found) > MOST_BARS:
        del found[MOST_BARS // 2 : -MOST_BARS // 2]
    return [bar for bar in found if bar.state is not NONE or bar.end is None]


def _changes(ti: TaskInstance, until: float) -> list[Event]:
    """The last event of each moment, if it changes the state or starts a try."""
    changes: list[Event] = []
    for event in ti.events:
        if event.time > until:
            continue
        if changes and changes[-1].time == event.time:
            changes.pop()
        if not changes or changes[-1].state is not event.state or event.state is State.RUNNING:
            changes.append(event)
    return changes


def draw_timeline(
    view: Snapshot, selected: str | None = None, beside: Mapping[str, Snapshot] | None = None
) -> Picture:
    """The `selected` task, or item, gets a ring in the run of `view`, or in one `beside` it."""
    runs = _runs_to_draw(view)
    everyone = [ti for run in runs for ti in run.tis(run.plan.order)]
    shown = {each.dag_run for each in (beside or runs_beside(view)).values()}
    ringed = [ti for ti in everyone if ti.run in shown and selected in _names(view, ti)]
    tis = first_rows(everyone, ringed)
    pools = pools_of(view, everyone, is_part=len(runs) < len(_all_runs(view)))
    counts = Counter(run.plan for run in runs)
    labels = {ti: _names(view, ti)[0] for ti in tis}
    labels |= {ti: _dated(view, labels[ti], ti.run) for ti in tis if counts[ti.run.plan] > 1}
    picture = Timeline(view, labels, pools).draw(ringed)
    if len(everyone) > len(tis):
        add_note(picture, f"{len(tis)} of {len(everyone)} task instances", aloud=True)
    for dag_id in (dag_id for dag_id, trace in view.trace.world.items() if not trace.runs):
        picture.lines.append(f"The DAG {dag_id} has no run")
        add_note(picture, picture.lines[-1])
    return picture


def _names(view: Snapshot, ti: TaskInstance) -> list[str]:
    """That of the instance, and that of its task."""
    return [name_in(view, ti.run.plan, name) for name in (ti.name, ti.task_id)]


def _all_runs(view: Snapshot) -> list[DagRun]:
    others = (trace for trace in view.trace.world.values() if trace is not view.trace)
    return [run for trace in [view.trace, *others] for run in trace.runs]


def _runs_to_draw(view: Snapshot) -> list[DagRun]:
    """Every run if they all fit, and otherwise the one that `view` shows of each DAG."""
    if sum(len(run.plan.tasks) for run in _all_runs(view)) <= MOST_ROWS:
        return _all_runs(view)
    return [each.dag_run for each in runs_beside(view).values() if each.dag_run]


class Timeline:
    """A row for each task instance in `labels`, and then one for each slot of the `pools`."""

    def __init__(self, view: Snapshot, labels: dict[TaskInstance, str], pools: list[Pool]) -> None:
        self.view, self.labels, self.pools = view, labels, pools
        every_label = [*labels.values(), *(label for pool in pools for label in pool.rows)]
        widest = max([30, *(text_width(label, LABEL) for label in every_label)])
        self.left = 20 + ceil(widest)
        span = max(WIDTH - self.left - TAIL, LEAST_SPAN)
        bottom = TOP + ROW * len(every_label)
        self.axis = Axis(self._moments(), view.time, self.left, span)
        self.picture = Picture(self.left + span + TAIL + 6, bottom + 4, "Timeline")
        self.picture.backdrop, times = self.axis.draw(TOP - 4, bottom)
        self.picture.heading = [(paper(0, 0, self.picture.width, TOP - 5), *times)]
        self.picture.names = (paper(0, TOP - 3, self.left - 4, bottom - TOP + 3),)
        self.y = TOP  # of the next row
        self.states: list[State] = []  # for the legend
        self.on_top: list[Item] = []  # pokes and rings

    def _moments(self) -> set[float]:
        moments = {event.time for ti in self.labels for event in ti.events}
        for pool in self.pools:
            for hold in pool.holds:
                moments.update((hold.start, hold.end))
        return moments - {inf}

    def draw(self, ringed: list[TaskInstance]) -> Picture:
        for ti, label in self.labels.items():
            self._add_task(ti, label, ti in ringed)
        for pool in self.pools:
            for label, held in pool.rows.items():
                self._add_slot(label, held)
        self.picture.add(*self.on_top)
        add_legend(self.picture, self.states)
        for pool in self.pools:
            _describe_pool(self.picture, self.view, pool)
        return self.picture

    def _add_task(self, ti: TaskInstance, label: str, is_ringed: bool) -> None:
        picture, y, shown = self.picture, self.y, bars(ti, self.view.time)
        story = ", ".join(f"{bar.state} from {clock(bar.start)}" for bar in shown)
        picture.lines.append(f"{label}: {story or 'not created yet'}")
        said = f"{label}: {shown[-1].state if shown else 'not created yet'}"
        name = name_in(self.view, ti.run.plan, ti.name)
        picture.spots.append(Spot(name, 2, y - 3, picture.width - 4, ROW, said, ti.run.index))
        items = []
        for bar in shown:
            items += _state_bar(self.axis, y, ti, bar)
            self.on_top += [Item(POKE, x, y) for x in _pokes(self.axis, ti, bar)]
            self.states.append(bar.state)
        if is_ringed:
            self.on_top.append(ring(self.left, y, picture.width - self.left - 5, BAR, radius=3))
        self._add_row(label, items)

    def _add_slot(self, label: str, held: list[Hold]) -> None:
        items = list(_slot_bars(self.view, self.axis, self.y, _so_far(self.view, held)))
        for item in items:
            if item.shape is BESIDE:  # the name of the last holder can reach past the right edge
                end = item.x + text_width(item.text, BESIDE) + 6
                self.picture.width = max(self.picture.width, ceil(end))
        self._add_row(label, items)

    def _add_row(self, label: str, items: list[Item]) -> None:
        self.picture.names += (Item(LABEL, self.left - 8, self.y + 13, label),)
        self.picture.add(*items)
        self.y += ROW


def _bar(
    axis: Axis,
    y: float,
    span: tuple[float, float],
    style: Look,
    texts: list[str],
    free_until: float,
) -> list[Item]:
    """A bar with its first text, inside or else beside it. Failing that, with one that fits."""
    start, end = span
    x = axis.x[start]
    width = max(axis.x[min(end, axis.now)] - x, 2)
    if end == inf:
        width = axis.x[axis.now] - x + TAIL if axis.is_over else max(width, MARK)
    text = next((text for text in texts if text_width(text, SMALL) + 4 < width), "")
    items = [Item(style.box(width, BAR, min(3, width // 2)), x, y)]
    if text != texts[0] and x + width + 10 + text_width(texts[0], BESIDE) < free_until:
        items.append(Item(BESIDE, x + width + 5, y + 13, texts[0].removeprefix(f"{style.symbol} ")))
        text = style.symbol
    return [*items, Item(Font(style.ink), x + width / 2, y + 13, text)]


def _state_bar(axis: Axis, y: float, ti: TaskInstance, bar: Bar) -> list[Item]:
    style, x = look(bar.state), axis.x[bar.start]
    end, free_until = (inf, inf) if bar.end is None else (bar.end, axis.x[bar.end])
    if bar.state not in FINAL:
        texts = [labelled(bar.state), style.symbol]
        if bar.state is State.RUNNING and (ti.task.retries or bar.try_number > 1):
            texts[:1] = [f"{texts[0]}, try {bar.try_number}", f"try {bar.try_number}"]
        return _bar(axis, y, (bar.start, end), style, texts, free_until)
    # A final state is a moment and not a span: a mark, and the word beside it.
    room = free_until - x
    word = bar.state if room > 28 + text_width(bar.state, BESIDE) else ""
    return [
        Item(style.box(min(MARK, max(room, 6)), BAR, 3), x, y),
        Item(Font(style.ink), x + MARK / 2, y + 13, style.symbol if room >= MARK else ""),
        Item(BESIDE, x + MARK + 5, y + 13, word),
    ]


def _pokes(axis: Axis, ti: TaskInstance, bar: Bar) -> list[int]:
    """Where a sensor pokes within this bar, unless that is too often to draw."""
    if not (isinstance(ti.task, Sensor) and bar.state in POKING and bar.end and ti.pokes):
        return []
    count = (bar.end - bar.start) / poke_interval(ti.task)
    width = axis.x[bar.end] - axis.x[bar.start]
    pokes = range(1, ceil(count) if count <= MOST_POKES else 0)
    return [axis.x[bar.start] + round(width * poke / count) for poke in pokes]


def _so_far(view: Snapshot, held: list[Hold]) -> list[Hold]:
    """The holds as they stand at present. Of very many, the latest."""
    begun = (hold for hold in held if hold.start <= view.time)
    known = [hold if hold.end <= view.time else hold._replace(end=inf) for hold in begun]
    if len(known) <= MOST_HOLDS:
        return known
    return sorted(known, key=lambda hold: hold.end)[-MOST_HOLDS:]


def _holder(view: Snapshot, ti: TaskInstance) -> str:
    """The name, with the DAG if that is another one, and with the run if there are several."""
    plan = ti.run.plan
    name = ti.name if plan is view.plan else f"{ti.name} of {plan.dag.dag_id}"
    return _dated(view, name, ti.run) if len(_runs_of(view, ti.run)) > 1 else name


def _runs_of(view: Snapshot, run: DagRun) -> list[DagRun]:
    """All runs of this run's DAG."""
    return view.trace.world.get(run.plan.dag.dag_id, view.trace).runs


def _dated(view: Snapshot, name: str, run: DagRun) -> str:
    """The name with the run's date, as short as still tells the runs apart, or with its number."""
    if run.started_by or not run.logical_date:  # several can start in one moment
        return f"{name} · run {run.index + 1}"
    runs = _runs_of(view, run)
    is_plain = (
        not run.plan.calendar.has_times and (runs[-1].run_after - runs[0].run_after).days < 365
    )
    return f"{name} · {run.logical_date:%b %d}" if is_plain else f"{name} · {run.ds}"


def _slot_bars(view: Snapshot, axis: Axis, y: float, held: list[Hold]) -> Iterator[Item]:
    for hold, following in zip_longest(held, held[1:]):
        name, free_until = hold.ti.name, axis.x[following.start] if following else inf
        texts = [_holder(view, hold.ti)]
        if following:
            texts += [name, *(f"{name[:n]}…" for n in range(len(name) - 2, 1, -1))]
        yield from _bar(axis, y, (hold.start, hold.end), HELD, texts, free_until)


def _describe_pool(picture: Picture, view: Snapshot, pool: Pool) -> None:
    told = _so_far(view, pool.holds)
    story = ", ".join(_hold_in_words(view, hold) for hold in told)
    if len(told) == MOST_HOLDS:
        story = f"among others, {story}"
    room = counted(pool.size, "slot") if pool.size >= 0 else "no limit"
    holders = f"held by {story}" if told else "no holder"
    picture.lines.append(f"pool {pool.name} ({room}): {holders}")
    if not pool.is_whole:
        add_note(picture, f"Only {MOST_SLOTS} slots of pool {pool.name} are drawn")


def _hold_in_words(view: Snapshot, hold: Hold) -> str:
    slots, start = hold.ti.task.pool_slots, clock(hold.start)
    when = f"since {start}" if hold.end == inf else f"from {start} to {clock(hold.end)}"
    return _holder(view, hold.ti) + (f" ({slots} slots)" if slots > 1 else "") + f" {when}"
