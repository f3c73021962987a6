"""An expression in the PRISM language, parsed by Storm and evaluated in all states at once."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import stormpy

from ...errors import InputError
from ...variables import Columns
from .source import Source
from .storm import parse, storm_errors

_OPERATORS: dict[str, Callable[..., Any]] = {
    "AND": np.logical_and,
    "OR": np.logical_or,
    "XOR": np.logical_xor,
    "NOT": np.logical_not,
    "IMPLIES": np.less_equal,
    "IFF": np.equal,
    "EQUAL": np.equal,
    "NOT_EQUAL": np.not_equal,
    "LESS": np.less,
    "LESS_OR_EQUAL": np.less_equal,
    "GREATER": np.greater,
    "GREATER_OR_EQUAL": np.greater_equal,
    "PLUS": np.add,
    "MINUS": lambda *terms: np.subtract(*terms) if len(terms) == 2 else -terms[0],
    "TIMES": np.multiply,
    "DIVIDE": np.divide,
    "MODULO": np.mod,
    "POWER": np.float_power,
    "MIN": np.minimum,
    "MAX": np.maximum,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "ITE": np.where,
}
_LABEL = "_label_"


def evaluate(source: Source, text: str, variables: Columns, labels: Columns, count: int) -> Any:
    """Whether `text` holds, by state. It may use constants, formulas, and labels in quotes."""
    program = parse(source)
    # Labels pose as variables, so that the whole text is one expression and not a formula.
    quoted = {name: f"{_LABEL}{number}" for number, name in enumerate(labels)}
    for name in quoted.values():
        program.expression_manager.declare_boolean_variable(name)
    known = f"the labels are {', '.join(labels)}, and the variables {', '.join(variables)}"
    try:
        plain = re.sub(r'"(.*?)"', lambda match: quoted[match[1]], text)
        with storm_errors(text):
            expression = (
                stormpy.parse_property(f"0=0 & ({plain})", program)
                .get_raw_formula()
                .get_expression()
            )
    except (KeyError, InputError, AttributeError):
        raise InputError(f"{text!r} is neither a label nor a condition; {known}") from None
    members = {quoted[name]: states for name, states in labels.items()}

    def value_of(node: Any) -> Any:
        if node.is_function_application:
            return _OPERATORS[node.operator.name](
                *(value_of(node.get_operand(i)) for i in range(node.arity))
            )
        if not node.is_variable():
            return node.evaluate_as_bool() if node.has_boolean_type() else node.evaluate_as_double()
        name = node.get_identifier()
        if name in members:
            return np.bincount(members[name], minlength=count) > 0
        if name not in variables:
            raise InputError(f"{name} is not part of the state; {known}")
        return variables[name]

    try:
        with np.errstate(all="ignore"):  # Both sides of a ?: are computed.
            return np.broadcast_to(value_of(expression), count)
    except ValueError as error:
        raise InputError(f"cannot evaluate {text!r}: {error}") from None
