"""What the instructor has said to a class: one file in the class folder, and the steps of a poll.

                     open            spread             end
    READY or ENDED ───────▶ VOTING ─────────▶ SPREAD ─────────▶ ENDED
                              ▲─────────────────┘ open, for another vote

Each exercise has its own poll. It can also end from VOTING. Any other move does nothing, so a
button that is pressed twice acts once.

    step      the learner's exercise (voting.py)            the projector (teach/classroom/poll.py)
    READY     is as usual                                   the question
    VOTING    takes votes, and hides any earlier answer     how many learners have voted
    SPREAD    takes no votes, and still hides the answer    the counts
    ENDED     gives the verdict on the last vote            the counts, and the run once played

A vote is a line of the learner's progress file, with the id of its round.
"""

import json
import secrets
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..dag.errors import LabError
from ..files import write_whole

FILE = Path(".notices", "class.json")
UNKNOWN = "unknown"  # stands for the rounds whose ids an earlier release did not keep


class Step(StrEnum):
    READY, VOTING, SPREAD, ENDED = "ready", "voting", "spread", "ended"


MOVES = {  # the steps in which a move is possible, and the step that follows
    "open": ({Step.READY, Step.SPREAD, Step.ENDED}, Step.VOTING),
    "spread": ({Step.VOTING}, Step.SPREAD),
    "end": ({Step.VOTING, Step.SPREAD}, Step.ENDED),
}


@dataclass(frozen=True)
class Poll:
    step: Step = Step.READY
    rounds: tuple[str, ...] = ()  # the id of each vote so far
    hands: dict[str, int] = field(default_factory=dict)  # typed counts, by "ROUND TASK STATE"

    @property
    def is_open(self) -> bool:
        return self.step in (Step.VOTING, Step.SPREAD)

    def round_of(self, vote: str) -> str:
        return vote if vote in self.rounds else UNKNOWN

    def after(self, move: str) -> "Poll":
        possible, step = MOVES[move]
        if self.step not in possible:
            return self
        if step is not Step.VOTING:
            return replace(self, step=step)
        so_far = self if self.is_open else Poll()
        return replace(so_far, step=step, rounds=(*so_far.rounds, secrets.token_hex(4)))


@dataclass(frozen=True)
class Notices:
    hold: bool = False  # Solution is held back
    polls: dict[str, Poll] = field(default_factory=dict)  # by the exercise's name
    is_stale: bool = False  # the class folder is away, and these are the last that were read

    def poll(self, name: str) -> Poll:
        return self.polls.get(name, Poll())

    def with_poll(self, name: str, poll: Poll) -> "Notices":
        return replace(self, polls=self.polls | {name: poll})

    def as_bytes(self) -> bytes:
        polls = {name: asdict(poll) for name, poll in self.polls.items()}
        return json.dumps({"hold": self.hold, "polls": polls}).encode()


def parse(data: bytes) -> Notices:
    """Raises a ValueError unless these are notices."""
    try:
        found = json.loads(data)
        polls = {name: _poll(**each) for name, each in found.get("polls", {}).items()}
        if name := found.get("poll"):  # earlier releases kept one poll, and only its open vote
            vote = found.get("round")
            polls[name] = Poll(Step.VOTING, (vote,)) if vote else Poll(Step.SPREAD, (UNKNOWN,))
    except (AttributeError, TypeError) as error:
        raise ValueError(error) from None
    return Notices(bool(found.get("hold")), polls)


def _poll(step: str, rounds: list[str], hands: dict[str, Any]) -> Poll:
    return Poll(Step(step), tuple(rounds), {key: int(count) for key, count in hands.items()})


def read(folder: Path) -> Notices:
    """The notices in a class folder. If they cannot be known, that is an error."""
    path = folder / FILE
    try:
        return parse(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        if folder.exists():
            return Notices()
        raise LabError(f"The class folder {folder} cannot be reached.") from None
    except OSError as error:
        raise LabError(f"{path} cannot be read ({error.strerror}).") from None
    except ValueError:
        raise LabError(f"{path} is damaged. Delete it, and open the poll again.") from None


def look(folder: Path) -> object:
    """Something that changes when the notices do, or when the folder goes or comes back."""
    try:
        return read(folder)
    except LabError as error:
        return str(error)


def write(folder: Path, notices: Notices) -> None:
    write_whole(folder / FILE, notices.as_bytes())


def move_poll(folder: Path, name: str, move: str) -> None:
    now = read(folder)
    write(folder, now.with_poll(name, now.poll(name).after(move)))
