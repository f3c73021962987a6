"""The `examples` command."""

from argparse import Namespace

from ..errors import InputError
from ..text import counted
from . import json_output, text_output
from .commands import check_output, solve_and_report
from .criterion import check_criterion_options, chosen_criterion
from .source import EXAMPLES, example_named, flat, settings_of


def run_examples(arguments: Namespace) -> None:
    if arguments.name is None:
        if arguments.set or arguments.save or arguments.output:
            raise InputError(f"name an example: {', '.join(EXAMPLES)}")
        _list(arguments.json)
        return
    example = example_named(arguments.name)
    if example is None:
        raise InputError(f"unknown example {arguments.name!r}; there are {', '.join(EXAMPLES)}")
    if arguments.save and arguments.output:
        raise InputError("--save writes the model without solving it, so there is no --output")
    check_criterion_options(arguments)
    check_output(arguments.output)
    mdp = example.make(**settings_of(arguments, example.parameters))

    if arguments.save is not None:
        mdp = flat(mdp)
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
