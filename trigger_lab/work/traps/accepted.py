"""Comments in a DAG file that accept a finding: `# trigger-lab: accept KIND TASK: why`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ...dag.dag import DAG
from ...dag.errors import LabError, suggest

START = "# trigger-lab: accept"
NOT_READ = "not_read"  # accepts a DAG that could be read only in part
# No check finds these any more. Users' files still name them.
RETIRED = {
    *("not_a_branch", "rule_defies_comment", "one_item_skips_all", "blocked_cleanup"),
    *("outlives_cleanup", "unwatched_failure", "timing_decides", "sensors_fill_slots"),
    *("past_stall", "join_starts_early", "handler_below_handler", "timeout_is_a_skip"),
}


@dataclass
class Acceptance:
    kind: str
    patterns: list[str]
    reason: str


class Accepted:
    """What the comments in a DAG's files accept for that DAG."""

    def __init__(self, dag: DAG, kinds: Collection[str]) -> None:
        self.all: list[Acceptance] = []
        for comment in dag.origin.comments:
            place = f"{Path(comment.file).name}:{comment.line}"
            said, _, why = comment.text.partition(":")
            kind, patterns = _parsed(place, said, [*kinds, NOT_READ])
            prefix = f"{dag.dag_id}."
            own = [each.removeprefix(prefix) for each in patterns if each.startswith(prefix)]
            if not comment.is_in_other_dag:
                own += patterns
            reason = f"the comment at {place} accepts it"
            if why.strip():
                reason += f" ({why.strip()})"
            self.all.append(Acceptance(kind, own, reason))

    def reason(self, kind: str, names: Iterable[str]) -> str:
        """Why a trap at one of these tasks is set aside: "" if it is not."""
        for name in names:
            for each in self.all:
                if each.kind == kind and any(fnmatchcase(name, p) for p in each.patterns):
                    return each.reason
        return ""


def _parsed(place: str, text: str, kinds: list[str]) -> tuple[str, list[str]]:
    words = text.replace(",", " ").replace("`", " ").split()
    if len(words) < 3 or words[0].lower() != "accept":
        raise LabError(f"{place}: write this comment as `{START} KIND TASK_ID: your reason`.")
    _, kind, *patterns = words
    if kind not in kinds and kind not in RETIRED:
        raise LabError(f"{place}: {kind!r} is not a kind of trap. {suggest(kind, kinds)}")
    return kind, patterns
