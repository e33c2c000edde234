"""Seeded random DAG files that mix the ways in which people write them."""

import random

IMPORTS = {
    "3.4": """from airflow.sdk import DAG, BaseOperator, BaseSensorOperator, Label, TaskGroup
from airflow.sdk import TriggerRule, WeightRule, chain, chain_linear, cross_downstream
from airflow.sdk import dag, setup, task, task_group, teardown
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
from airflow.providers.standard.sensors.python import PythonSensor
""",
    "2.11": """from airflow import DAG
from airflow.decorators import dag, setup, task, task_group, teardown
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.models.baseoperator import BaseOperator, chain, chain_linear, cross_downstream
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator
from airflow.sensors.base import BaseSensorOperator
from airflow.sensors.python import PythonSensor
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup
from airflow.utils.trigger_rule import TriggerRule
from airflow.utils.weight_rule import WeightRule
""",
}
SHARED = """
from datetime import timedelta
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

class Mine(BaseOperator):
    template_fields = ("source",)
    def __init__(self, source=None, other=None, retries=3, **kwargs):
        super().__init__(retries=retries, **kwargs)
        self.source, self.other = source, other
    def execute(self, context):
        raise AirflowSkipException("no")

class MySensor(BaseSensorOperator):
    def __init__(self, **kwargs):
        super().__init__(**{"mode": "reschedule", **kwargs})
    def poke(self, context):
        return True

@task
def shared(x=None, y=None, timeout=None):
    return [1, 2]
"""
ARGUMENTS = [
    *("retries=2", "pool='db'", "trigger_rule='all_done'", "trigger_rule=TriggerRule.NONE_FAILED"),
    *("weight_rule=WeightRule.UPSTREAM", "retry_delay=timedelta(seconds=7)", "priority_weight=4"),
    *(
        "wait_for_downstream=True",
        "execution_timeout=timedelta(hours=1)",
        "on_retry_callback=print",
    ),
]
BODIES = ["pass", "raise ValueError", "raise AirflowFailException('x')", "return [1, 2, 3, 4]"]
BODIES += ["return len(str(x))", "return False", "return None", "return {'a': 1}"]
VARIANTS = ["task"] * 4 + ["task.branch", "task.short_circuit", "task.sensor", "task.bash"]


class Program:
    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0

    def chance(self, p):
        return self.random.random() < p

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def arguments(self, *more, p=0.3):
        return ", ".join([*more, *([self.random.choice(ARGUMENTS)] if self.chance(p) else [])])

    def defaults(self):
        choices = ["retries=1", "pool='shared'", "mode='reschedule'", "depends_on_past=True"]
        return [f"default_args=dict({self.random.choice(choices)})"] * self.chance(0.4)

    def value(self, results):
        if not results or self.chance(0.4):
            return "1"
        form = self.random.choice(["{}", "{}", "[{}, 2]", "dict(k=({},))", "{}['key']"])
        return form.format(self.random.choice(results))

    def items(self, results):
        if not results or self.chance(0.4):
            return self.random.choice(["[1, 2]", "[]", "{'a': 1}", "[1, 2, 3]"])
        forms = ["{0}", "{0}", "{0}.map(lambda x: x)", "{0}.zip({1})", "{0}.concat({1})"]
        return self.random.choice(forms).format(*self.random.choices(results, k=2))

    def a_task(self, results, may_map):
        """The lines that make one task, its variable, and an expression for its result."""
        name, pick, value = self.name("t"), self.random.choice, self.value(results)
        kind = pick(["classic", "classic", "function", "function", "again", "mapped"])
        if kind == "mapped" and may_map:
            items = self.items(results)
            own = self.arguments(f"task_id='{name}'")
            form = pick([
                f"shared.override({own}).partial(y={value}).expand(x={items})",
                f"shared.expand(x={items}, timeout=[1, 2])",
                f"shared.override({own}).expand_kwargs([dict(x={value}), dict(x=2)])",
                f"BashOperator.partial({own}).expand(bash_command={items})",
                f"PythonSensor.partial({own}, python_callable=bool).expand(op_args={items})",
                f"Mine.partial({own}, source={value}).expand(other={items})",
            ])  # fmt: skip
            return [f"{name} = {form}"], name, name + ".output" * ("shared" not in form)
        if kind == "classic":
            form = pick([
                "EmptyOperator({})", f"BashOperator({{}}, bash_command='exit {pick([0, 1, 99])}')",
                f"PythonOperator({{}}, python_callable=lambda *a: 1, op_args=[{value}])",
                "BranchPythonOperator({}, python_callable=lambda: None)",
                f"Mine({{}}, source={value}, other={self.value(results)})", "MySensor({})",
                f"SQLExecuteQueryOperator({{}}, sql='x', parameters={value})",
            ])  # fmt: skip
            made = form.format(self.arguments(f"task_id='{name}'"))
            return [f"{name} = {made}"], name, f"{name}.output"
        if kind == "function":
            above = ["@task.run_if(bool)"] if self.chance(0.1) else []
            lines = [*above, f"@{pick(VARIANTS)}({self.arguments()})", f"def f_{name}(x):"]
            return [*lines, f"    {pick(BODIES)}", f"{name} = f_{name}({value})"], name, name
        return [f"{name} = shared({value}, y={self.value(results)})"], name, name

    def a_group(self, results, depth, may_map):
        name, form = self.name("g"), self.random.choice(["with", "function", "function", "mapped"])
        options = self.defaults() + ["prefix_group_id=False"] * self.chance(0.15)
        is_mapped = form == "mapped" and may_map
        inside = [*results, "item"] if is_mapped else list(results)
        body, nodes = self.block(inside, depth + 1, may_map and not is_mapped)
        if form == "with":
            return [f"with TaskGroup({', '.join([repr(name), *options])}) as {name}:", *body], name
        body += [f"    return {nodes[-1]}"] if nodes and self.chance(0.4) else []
        call = f".expand(item={self.items(results)})" if is_mapped else "(1)"
        head = [f"@task_group({', '.join(options)})", f"def f_{name}(item):"]
        twice = [f"f_{name}(2)"] if self.chance(0.2) and not is_mapped else []
        return [*head, *body, *twice, f"{name} = f_{name}{call}"], name

    def a_scope(self, depth, may_map):
        up, down = self.name("s"), self.name("d")
        lines = ["@setup", f"def f_{up}(): pass", f"{up} = f_{up}()"]
        counts = "(on_failure_fail_dagrun=True)" * self.chance(0.3)
        lines += [f"@teardown{counts}", f"def f_{down}(): pass", f"{down} = f_{down}()"]
        if self.chance(0.4):
            lines = [f"{n} = BashOperator(task_id='{n}', bash_command='true')" for n in (up, down)]
            head = f"{down}.as_teardown(setups={up})"
        else:
            head = self.random.choice([f"{up} >> {down}", f"{down} << {up}"])
        if self.chance(0.3):
            return [*lines, head], self.random.choice([up, down])
        return [*lines, f"with {head}:", *self.block([], depth + 1, may_map)[0]], down

    def wire(self, nodes):
        """Edges run from earlier to later nodes, so most files have no cycle."""
        cut = self.random.randrange(1, len(nodes))
        a, b = self.random.choice(nodes[:cut]), self.random.choice(nodes[cut:])
        firsts, lasts = (f"[{', '.join(part[-2:])}]" for part in (nodes[:cut], nodes[cut:]))
        return self.random.choice([
            f"{a} >> {b}", f"{b} << {a}", f"{firsts} >> {b}", f"{a} >> {lasts}", f"{lasts} << {a}",
            f"{b}.set_upstream({firsts})", f"{a}.set_downstream({b})", f"chain({a}, {lasts})",
            f"chain({', '.join(nodes)})", f"chain_linear({firsts}, {lasts})",
            f"cross_downstream({firsts}, {lasts})", f"{a} >> Label('x') >> {b}",
            f"{b} << Label('x') << {a}", f"chain({a}, Label('x'), {b})",
        ])  # fmt: skip

    def block(self, results, depth, may_map):
        lines, nodes, results = [], [], list(results)
        for _ in range(self.random.randint(0 if depth else 3, 3 if depth else 6)):
            if depth < 2 and self.chance(0.25):
                plain = [result for result in results if result != "item"]
                more, node = self.a_group(plain, depth, may_map)
            elif depth < 2 and self.chance(0.12):
                more, node = self.a_scope(depth, may_map)
            else:
                more, node, result = self.a_task([r for r in results if r != "item"], may_map)
                results.append(result)
            lines += more
            nodes.append(node)
        if "item" in results and self.chance(0.7):
            lines.append("shared([item])")
        lines += [self.wire(nodes) for _ in range(len(nodes) - 1)]
        return [f"    {line}" for line in lines or ["pass"]], nodes


def program(seed, version):
    maker = Program(seed)
    options = ", ".join([f"'dag_{seed}'", "schedule=None", *maker.defaults()])
    body, _ = maker.block([], 0, True)
    lines = [f"@dag({options})", "def make():", *body, "make()"]
    if maker.chance(0.6):
        last = ["    made.tasks >> shared.override(task_id='last')()"] * maker.chance(0.15)
        lines = [f"with DAG({options}) as made:", *body, *last]
    return IMPORTS[version] + SHARED + "\n".join(lines) + "\n"
