"""The `convert` command."""

from argparse import Namespace

from ..criteria import Discounted, Total
from ..formats import writer_of
from ..text import counted, printable
from . import json_output, text_output
from .commands import check_destination
from .source import example_in, files_of, model_of


def run_convert(arguments: Namespace) -> None:
    output = arguments.output
    writer_of(output, arguments.to)
    check_destination(output, *files_of(arguments))
    mdp = model_of(arguments)
    discount = arguments.discount
    if discount is None and (example := example_in(arguments.model)):
        if isinstance(example.criterion, Discounted):
            discount = example.criterion.discount
        elif isinstance(example.criterion, Total):
            discount = 1
    mdp = mdp.with_defaults(discount=discount, minimize=arguments.minimize)
    mdp.save(output, format=arguments.to, reward=arguments.reward)
    if arguments.json:
        print(json_output.dumps({"states": mdp.num_states}))
    else:
        text_output.show(f"Wrote {counted(mdp.num_states, 'state')} to {printable(output)}.")
