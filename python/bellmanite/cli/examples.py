"""The `examples` command."""

import ast
import inspect
from argparse import Namespace
from collections.abc import Callable
from typing import NamedTuple

from .. import problems
from ..criteria import Criterion, Discounted, Total
from ..errors import InputError
from ..mdp import Mdp
from ..text import counted
from . import json_output, text_output
from .commands import check_output, solve_and_report
from .criterion import check_criterion_options, chosen_criterion


class Example(NamedTuple):
    make: Callable[..., Mdp]
    criterion: Criterion

    @property
    def headline(self) -> str:
        return (self.make.__doc__ or "").partition("\n")[0]

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.make).parameters)


EXAMPLES = {
    "delivery-robot": Example(problems.delivery_robot, Discounted(0.95)),
    "grid-world": Example(problems.grid_world, Discounted(0.95)),
    "car-rental": Example(problems.car_rental, Discounted(0.9)),
    "gambler": Example(problems.gambler, Total()),
    "forest": Example(problems.forest, Discounted(0.9)),
    "garnet": Example(problems.garnet, Discounted(0.99)),
}


def run_examples(arguments: Namespace) -> None:
    if arguments.name is None:
        if arguments.set or arguments.save or arguments.output:
            raise InputError(f"name an example: {', '.join(EXAMPLES)}")
        _list(arguments.json)
        return
    example = EXAMPLES.get(arguments.name.lower().replace("_", "-"))
    if example is None:
        raise InputError(f"unknown example {arguments.name!r}; there are {', '.join(EXAMPLES)}")
    if arguments.save and arguments.output:
        raise InputError("--save writes the model without solving it, so there is no --output")
    check_criterion_options(arguments, required=False)
    check_output(arguments.output)
    mdp = example.make(**dict(_parameter(setting, example) for setting in arguments.set))

    if arguments.save is not None:
        mdp.save(arguments.save)
        if arguments.json:
            print(json_output.of_model(mdp))
        else:
            text_output.show(f"Wrote {counted(mdp.num_states, 'state')} to {arguments.save}.")
        return
    if not arguments.json:
        text_output.show(f"{example.headline}\n")
    solve_and_report(mdp, chosen_criterion(arguments, mdp, example.criterion), arguments)


def _list(as_json: bool) -> None:
    if as_json:
        listed = {
            name: {"description": example.headline, "parameters": example.parameters}
            for name, example in EXAMPLES.items()
        }
        print(json_output.dumps(listed))
        return
    text_output.show_examples(
        [(name, example.headline, example.parameters) for name, example in EXAMPLES.items()]
    )


def _parameter(setting: str, example: Example) -> tuple[str, object]:
    key, equals, text = setting.partition("=")
    key = key.replace("-", "_")
    if not equals or key not in example.parameters:
        raise InputError(
            f"--set {setting}: expected KEY=VALUE, with a KEY among {', '.join(example.parameters)}"
        )
    try:
        return key, ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return key, text
