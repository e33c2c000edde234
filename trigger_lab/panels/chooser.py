"""Say what should happen in which case, and get the rules that do it."""

from ..dag.trigger_rule import known_rule
from ..engine.versions import NEWEST, VERSIONS, get_version
from ..trap_finder.chooser import Parents, Wishes, misses, pattern, rules_of
from ..why.words import MEANING, html, listing
from .controls import row
from .markup import code_block, sheet
from .panel import Panel

CASES: dict[Parents, str] = {
    ("success", "success"): "all parents succeeded",
    ("success", "failed"): "one parent succeeded and one failed",
    ("success", "skipped"): "one parent succeeded and one was skipped",
    ("failed", "failed"): "all parents failed",
    ("failed", "skipped"): "one parent failed and one was skipped",
    ("skipped", "skipped"): "all parents were skipped",
    ("success", "running"): "one parent succeeded and one still runs",
    ("failed", "running"): "one parent failed and one still runs",
}
ANSWERS = {"start": True, "do not start": False, "either will do": None}
DOES_WRONG = {True: "does not start", False: "starts"}
EXAMPLES = {  # the index of the answer to each case
    "join the paths of a branch": "01011111",
    "clean up whatever happened": "00000011",
    "alert at the first failure": "10100110",
    "run if one succeeded, but wait for all": "00011111",
    "alert on a failure, but wait for all": "10100111",
}


def advice(wishes: Wishes, airflow: str) -> str:
    """The answer, as HTML."""
    wrong = {rule: misses(wishes, airflow, rule) for rule in rules_of(airflow)}
    fewest = min(map(len, wrong.values()))
    lines = ["<b>No single rule does this.</b> The nearest:" if fewest else "<b>This does it:</b>"]
    for rule in (rule for rule, cases in wrong.items() if len(cases) == fewest):
        faults = [f"{DOES_WRONG[wishes[case]]} if {CASES[case]}" for case in wrong[rule]]
        but = f" But it {listing(faults, 8, 'and it')}." if faults else ""
        lines.append(html(f"• `{rule}` {MEANING[known_rule(rule)]}.{but}"))
    if fewest and (found := pattern(wishes, airflow)):
        rule, gates = found
        code = [
            f'{g} = EmptyOperator(task_id="{g}", trigger_rule="{g}")\nparents >> {g} >> task'
            for g in gates
        ]
        lines.append(
            "<b>This pattern does it,</b> as the simulator confirms. "
            + html(f"Your task has the rule `{rule}`:")
            + code_block("\n".join(code))
        )
    elif fewest:
        lines.append("Nor do two empty tasks before it. See whether two of your answers conflict.")
    return "<br>".join(lines)


class Chooser(Panel):
    """The panel of `choose_rule`."""

    def __init__(self, airflow: str) -> None:
        get_version(airflow)
        super().__init__()
        self.example = self.dropdown("I want to", ["say it myself", *EXAMPLES], self._fill_in)
        self.airflow = self.dropdown("Airflow", list(VERSIONS), value=airflow)
        self.answers = {case: self.dropdown(f"if {CASES[case]}", list(ANSWERS)) for case in CASES}
        top, answers = row([self.example, self.airflow]), list(self.answers.values())
        self.children = [top, *(row(answers[at : at + 2]) for at in range(0, 8, 2)), self.screen]
        self.example.index = 1

    def _fill_in(self, _change: object) -> None:
        with self.changing():
            indexes = EXAMPLES.get(self.example.value, "")
            for made, index in zip(self.answers.values(), indexes, strict=False):
                made.index = int(index)

    def redraw(self) -> None:
        said = {case: ANSWERS[made.value] for case, made in self.answers.items()}
        wishes = {case: wish for case, wish in said.items() if wish is not None}
        self.screen.value = sheet(advice(wishes, self.airflow.value))
        indexes = "".join(str(made.index) for made in self.answers.values())
        if indexes != EXAMPLES.get(self.example.value):
            self.example.index = 0

    def fallback(self) -> str:
        return f"<p>I want to {self.example.value}.</p>{self.screen.value}"


def choose_rule(airflow: str = NEWEST) -> Chooser:
    """A live panel: say for each mix of parents whether the task should start, and get the rule.

    Where no single rule does it, you get the nearest ones and a pattern of empty tasks that does.
    """
    return Chooser(airflow)
