"""Refuse a call of a @task function that does not fit its parameters."""

from collections.abc import Callable, Collection, Mapping, Sequence
from inspect import Parameter, Signature, signature
from typing import Any

from ...dag.errors import suggest
from ..reader.mistakes import Mistake
from .signatures import signature as arguments_of
from .tables import Version, fill_in

BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class Parameters:
    """Those of a @task function. Airflow fills in each that has a name from the context."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.name, self.signature = name, signature(function)
        self.by_name = self.signature.parameters
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in self.by_name.values())
        if "self" in self.by_name:
            raise Mistake(f"@task cannot take a method. Remove `self` from {self}.")

    def __str__(self) -> str:
        return f"`{self.name}({', '.join(self.by_name)})`"

    def wrong_call(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], airflow: Version
    ) -> Mistake | None:
        """What is wrong with `function(*args, **kwargs)`."""
        if mistake := self._wrong_definition(airflow) or self._unknown(kwargs, airflow):
            return mistake
        try:
            given = self.signature.bind_partial(*args, **kwargs).arguments
        except TypeError as error:
            return Mistake(
                f"This call does not fit the function {self}: {error}. Give it a parameter for "
                "each value. If a task must only wait for another, wire them with >>."
            )
        for name in self.required:
            if name not in given and not airflow.fills_in(name):
                return Mistake(f"This call of {self} has no value for `{name}`. {fill_in(name)}")
        return None

    def wrong_names(self, method: str, names: Collection[str], airflow: Version) -> Mistake | None:
        """What is wrong with the names in `function.expand(...)` or `function.partial(...)`."""
        for name in airflow.context.intersection(names):
            text = f"{method}() cannot set `{name}`, because Airflow fills it in from the context."
            return Mistake(f"{text} Give that parameter another name.", name)
        return self._unknown(names, airflow)

    @property
    def required(self) -> list[str]:
        named = (p for p in self.by_name.values() if p.kind in (*BY_POSITION, p.KEYWORD_ONLY))
        return [p.name for p in named if p.default is Signature.empty]

    def _unknown(self, names: Collection[str], airflow: Version) -> Mistake | None:
        for name in names:
            if name in self.by_name or self.takes_any:
                continue
            if name in arguments_of(airflow, "BaseOperator", "@sensor").takes:
                advice = (
                    f"It is an argument of the task: write `@task({name}=...)` above the "
                    f"function, or `{self.name}.override({name}=...)` before the call."
                )
            else:
                advice = suggest(name, self.by_name) if self.by_name else "Add it to the function."
            return Mistake(f"The function {self} has no parameter `{name}`. {advice}", name)
        return None

    def _wrong_definition(self, airflow: Version) -> Mistake | None:
        first_of_context = None
        for name, parameter in self.by_name.items():
            has_default = parameter.default is not Signature.empty
            if name in airflow.context:
                first_of_context = first_of_context or name
                if has_default and parameter.default is not None:
                    return Mistake(
                        f"Airflow fills in `{name}` of {self} from the context, so its default "
                        "can only be None. Remove the default, or use another name."
                    )
                continue
            needs_a_value = parameter.kind in BY_POSITION and not has_default
            if first_of_context and needs_a_value and not airflow.context_may_come_first:
                return Mistake(f"{airflow} needs `{name}` before `{first_of_context}` in {self}.")
        return None
