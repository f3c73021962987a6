"""The `convert` command."""

from argparse import Namespace
from collections.abc import Callable

from ..criteria import Discounted, Total
from ..formats import format_of, writer_of
from ..mdp import Mdp
from ..text import counted, printable
from . import json_output, text_output
from .commands import check_destination
from .source import example_in, files_of, model_of

_PARTS: dict[str, Callable[[Mdp], object]] = {
    "the variables": lambda mdp: mdp.variables,
    "the state sets": lambda mdp: mdp._core.state_sets,
    "the start": lambda mdp: mdp.start is not None,
    "the rewards after the first": lambda mdp: len(mdp.reward_names) > 1,
    "the discount": lambda mdp: mdp.discount is not None,
}
_NOT_IN_TABLES = ("the variables", "the state sets", "the start", "the discount")
_LEFT_OUT_BY_WRITER = {
    "umb.writer:write_model": (),
    "single_files:write_drn": ("the variables",),
    "single_files:write_cassandra": ("the variables", "the rewards after the first"),
    "explicit:write_prism": (),
    "explicit:write_storm": ("the variables",),
}


def run_convert(arguments: Namespace) -> None:
    output = arguments.output
    writer = writer_of(output, arguments.to)
    check_destination(output, *files_of(arguments))
    mdp = model_of(arguments)
    discount = arguments.discount
    if discount is None and (example := example_in(arguments.model)):
        if isinstance(example.criterion, Discounted):
            discount = example.criterion.discount
        elif isinstance(example.criterion, Total):
            discount = 1
    mdp = mdp.with_defaults(discount=discount, minimize=arguments.minimize)
    mdp.save(output, format=arguments.to)

    left_out = [p for p in _LEFT_OUT_BY_WRITER.get(writer, _NOT_IN_TABLES) if _PARTS[p](mdp)]
    if arguments.json:
        print(json_output.dumps({"states": mdp.num_states, "left_out": left_out}))
        return
    text_output.show(f"Wrote {counted(mdp.num_states, 'state')} to {printable(output)}.")
    if left_out:
        title = format_of(output, arguments.to).title
        text_output.show(f"Left out, as {title} has no place for it: {'; '.join(left_out)}.")
        text_output.show("A .umb file keeps everything.")
