"""The `bellmanite` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from enum import IntEnum

from ..errors import AccuracyError, DivergenceError, InputError
from ..text import printable
from .arguments import build_parser


class Exit(IntEnum):
    OK = 0
    FAILURE = 1
    BAD_INPUT = 2
    MISSED_ACCURACY = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    # Collecting every module's cycles at exit would take a tenth of a short command's time.
    atexit.register(gc.freeze)
    arguments = build_parser().parse_args(argv)
    try:
        try:
            arguments.run(arguments)
        finally:
            _flush()
    except BrokenPipeError:
        return Exit.BROKEN_PIPE
    except KeyboardInterrupt:
        return _fail(Exit.INTERRUPTED, "interrupted")
    except InputError as error:
        return _fail(Exit.BAD_INPUT, str(error))
    except AccuracyError as error:
        return _fail(Exit.MISSED_ACCURACY, str(error))
    except DivergenceError as error:
        return _fail(Exit.FAILURE, str(error))
    except OSError as error:
        if error.filename is None:
            return _fail(Exit.FAILURE, error.strerror or str(error))
        return _fail(Exit.BAD_INPUT, f"{error.filename}: {error.strerror}")
    except MemoryError:
        return _fail(Exit.FAILURE, "out of memory")
    except Exception as error:
        return _fail(Exit.FAILURE, f"unexpected {type(error).__name__}: {error}")
    return Exit.OK


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more at exit, and would report the pipe or the disk again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _fail(code: Exit, message: str) -> int:
    print(f"bellmanite: {printable(message)}", file=sys.stderr)
    return code
