"""The timeline: each task's tries and waits, and the slots in use in each pool."""

from collections import Counter
from itertools import accumulate, pairwise
from math import ceil
from statistics import median_low

from ..engine.attempts import poke_interval
from ..engine.snapshot import Snapshot
from ..engine.states import FINAL, HOLDS_SLOT, NONE, State
from ..engine.tasks import Sensor
from ..engine.trace import TaskInstance
from ..words import clock
from .shapes import FAINT, INK, Box, Font, Line, Picture, text_width
from .style import SMALL, add_legend, labelled, look

ROW, TOP, SPAN, TAIL, MOST_ROWS, MOST_BARS = 22, 24, 560, 128, 50, 24
POKING, POKE = (State.RUNNING, State.UP_FOR_RESCHEDULE), Line(((0, 12), (0, 20)), None, INK, 2)
LABEL = Font(12, INK, "right")
Bar = tuple[float, float | None, State, int]  # from, to (None: for good), state, try


def bars(ti: TaskInstance, until: float) -> list[Bar]:
    """The states that lasted a while. Of very many, the middle ones are left out."""
    changes: list[tuple[float, State, int]] = []
    for event in (event for event in ti.events if event.time <= until):
        if changes and changes[-1][0] == event.time:
            changes.pop()
        if not changes or changes[-1][1] is not event.state or event.state is State.RUNNING:
            changes.append((event.time, event.state, event.try_number))
    ends = [*(time for time, _, _ in changes[1:]), None]
    found = [(time, end, state, n) for (time, state, n), end in zip(changes, ends, strict=False)]
    return found if len(found) <= MOST_BARS else found[: MOST_BARS // 2] + found[-MOST_BARS // 2 :]


def draw_timeline(view: Snapshot) -> Picture:
    runs = view.trace.runs
    if len(runs) * len(view.plan.tasks) > MOST_ROWS:
        runs = [view.dag_run] if view.dag_run else []
    everyone = [ti for run in runs for n in view.plan.order for ti in run.instances.get(n, ())]
    rows = {
        ti.name + (f" · {ti.run.logical_date:%b %d}" if len(runs) > 1 else ""): ti
        for ti in everyone[:MOST_ROWS]
    }
    pools = [
        pool for pool in view.plan.scenario.pools if any(t.task.pool == pool for t in everyone)
    ]
    times = sorted({event.time for ti in rows.values() for event in ti.events} or {0})
    times = sorted({*times, max(times[0], min(view.time, times[-1]))})
    # A week's wait would squeeze everything else to nothing, so long gaps are drawn short.
    gaps = [b - a for a, b in pairwise(times)]
    longest = 12 * median_low(gaps or [1])
    scale = SPAN / (sum(min(gap, longest) for gap in gaps) or 1)
    labels = [*rows, *(f"pool {pool}" for pool in pools)]
    left = 16 + round(max((text_width(label, LABEL) for label in labels), default=0))
    offsets = accumulate((min(gap, longest) * scale for gap in gaps), initial=left)
    x = dict(zip(times, map(round, offsets), strict=True))
    now = max(time for time in times if time <= view.time or time == times[0])
    picture = Picture(left + SPAN + TAIL + 8, TOP + ROW * len(labels) + 6, "Timeline.")
    free = 0.0
    for time, gap in zip(times, [*gaps, 0], strict=True):
        if x[time] - (half := text_width(clock(time), SMALL) / 2 + 4) > free:
            picture.add(Line(((0, 0), (0, ROW * len(labels))), edge="#dde1e8"), x[time], TOP - 2)
            picture.add(Font(11, FAINT), x[time], 15, clock(time))
            free = x[time] + half
        if gap > longest:
            picture.add(Font(11, FAINT), x[time] + round(longest * scale / 2), 15, "⋯")
    used, pokes = [], []
    for index, label in enumerate(labels):
        picture.add(LABEL, left - 8, TOP + ROW * index + 13, label)
    for index, (label, ti) in enumerate(rows.items()):
        story, y = [], TOP + ROW * index
        for start, end, state, number in bars(ti, view.time):
            if state is NONE and end is not None:
                continue
            lasts = state in FINAL or now == times[-1]  # or else it is cut at the present moment
            width = x[end] - x[start] if end is not None else x[now] - x[start] + TAIL * lasts
            retried = state is State.RUNNING and (ti.task.retries or number > 1)
            text = f"▸ try {number}" if retried else labelled(state)
            if state in FINAL:  # a moment and not a span: a mark, with the word beside it
                _bar(picture, x[start], y, 17, state, "")
                if width > 22 + text_width(state, SMALL):
                    picture.add(SMALL, x[start] + 21, y + 12.5, state)
            else:
                _bar(picture, x[start], y, width, state, text)
            if isinstance(ti.task, Sensor) and state in POKING and end and ti.pokes:
                every = poke_interval(ti.task)
                count = ceil((end - start) / every)
                for poke in range(1, count if count < 30 else 0):
                    pokes.append((x[start] + round(width * poke * every / (end - start)), y))
            story.append(f"{state} from {clock(start)}")
            used.append(state)
        picture.alt += f" {label}: {', '.join(story) or 'not created yet'}."
    for place in pokes:
        picture.add(POKE, *place)
    for index, pool in enumerate(pools, len(rows)):
        size = view.plan.pools[pool]
        spans = [(t, n) for t, n in _slots_in_use(view, pool) if t in x]
        for (start, taken), (end, _) in pairwise([*spans, (now, 0)]):
            width = x[end] - x[start] + TAIL * (start == spans[-1][0] and now == times[-1])
            if taken and width:
                full, y = taken >= size >= 0, TOP + ROW * index
                picture.add(Box(width, ROW - 5, INK if full else "#dde1e8", "#ffffff"), x[start], y)
                font = Font(11, "#ffffff" if full else INK)
                if text_width(text := f"{taken}/{size}", font) < width:
                    picture.add(font, x[start] + width / 2, y + 12.5, text)
    if len(everyone) > len(rows):
        picture.add(SMALL, 8, picture.height + 10, f"{len(everyone) - len(rows)} more not shown")
        picture.height += 20
    add_legend(picture, used)
    return picture


def _bar(picture: Picture, x: float, y: float, width: float, state: State, text: str) -> None:
    style = look(state)
    font = Font(11, style.ink)
    picture.add(style.box(max(width, 2), ROW - 5), x, y)
    for words in (text, style.symbol):
        if words and text_width(words, font) + 4 < width:
            picture.add(font, x + width / 2, y + 12.5, words)
            return


def _slots_in_use(view: Snapshot, pool: str) -> list[tuple[float, int]]:
    """Each time at which the number of slots taken in the pool changes, and the new number."""
    changes: Counter[float] = Counter()
    holding: set[TaskInstance] = set()
    for event in view.events:
        ti = event.ti
        if ti.task.pool == pool and (event.state in HOLDS_SLOT) != (ti in holding):
            holding ^= {ti}
            changes[event.time] += ti.task.pool_slots * (1 if ti in holding else -1)
    times = [time for time, change in changes.items() if change]
    return list(zip(times, accumulate(changes[time] for time in times), strict=True))
