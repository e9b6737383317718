"""What every command shares: flags derived from settings, `--help`, and errors as one line."""

import dataclasses
import os
import re
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from absl import flags

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings

_DEFINERS: dict[type, Callable[..., Any]] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    tuple: flags.DEFINE_list,
}
_REORDERING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"  # They make text read as other text.
_PACKAGE = Path(__file__).parent
# A wheel carries the flagfiles inside the package; a checkout has them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def run(main: Callable[[dict[str, Any]], None], *groups: type[Settings]) -> NoReturn:
    """Runs a command. `main` gets the flags that were given, checked, for `Settings.from_dict`."""
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))  # `bazel run` starts elsewhere.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        if {"-h", "-help", "--help", "--helpfull"} & set(sys.argv):
            print(_help(sys.modules[main.__module__].__doc__ or "", groups))
        else:
            main(parse(sys.argv[1:], *groups))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


def parse(arguments: Sequence[str], *groups: type[Settings]) -> dict[str, Any]:
    """The flags among `arguments` and in their flagfiles, by name. Later flags win."""
    values = flags.FlagValues()
    for group in groups:
        for field in dataclasses.fields(group):
            _DEFINERS[type(field.default)](field.name, None, field.metadata["help"], flag_values=values)
    try:
        arguments = values.read_flags_from_files(list(map(_find_flagfile, arguments)), force_gnu=True)
        # One name does for two flags: --precision=bfloat16, and --precision=0.9.
        line = re.sub(r"(^|\0)--?precision(?=[=\0][-.\d])", r"\1--suggestion_precision", "\0".join(arguments))
        _, *stray = values(["tf_dialog", *(line.split("\0") if arguments else ())])
    except flags.Error as error:
        raise UserError(f"{str(error).removeprefix('ERROR:: ')} (--help lists the flags)") from None
    except UnicodeDecodeError:
        raise UserError("a flagfile is not UTF-8 text; save it as UTF-8.") from None
    if stray:
        raise UserError(f"{stray[0]!r} is not a flag. Write --name=value, and put a glob in quotes.")
    given = {name: values[name].value for name in values if values[name].present}
    for group in groups:
        group.from_dict(given)
    return given


def printable(text: str) -> str:
    """`text` on one line, with the characters that would steer a terminal spelled out."""
    return _inert(" ".join(text.split()))


def printable_lines(text: str) -> list[str]:
    """The lines of `text`, with their indents and spaces, and as harmless as `printable` makes them."""
    return [_inert(line) for line in text.splitlines()] or [""]


def _inert(text: str) -> str:
    """Joiners, non-joiners and other format characters are spelling in many scripts, and stay."""
    return "".join(
        ascii(c)[1:-1] if c in _REORDERING or (unicodedata.category(c) in ("Cc", "Cs") and c != "\t") else c
        for c in text
    )


def _find_flagfile(argument: str) -> str:
    """Lets `configs/NAME.flags` mean the built-in file wherever no such file is at hand."""
    flag, equals, value = argument.rpartition("=")
    built_in = CONFIGS / value.removeprefix("configs/")
    if value.endswith(".flags") and not Path(value).exists() and built_in.is_file():
        return f"{flag}{equals}{built_in}"
    return argument


def _help(summary: str, groups: Sequence[type[Settings]]) -> str:
    lines = [summary.strip(), "", "--flagfile=FILE reads flags from a file, one a line. Later flags win."]
    for group in groups:
        lines += ["", (group.__doc__ or "").splitlines()[0]]
        for field in sorted(dataclasses.fields(group), key=lambda own: own.kw_only is True):  # Inherited ones go last.
            default, choices = field.default, field.metadata["choices"]
            shown = ",".join(default) if isinstance(default, tuple) else default
            text = field.metadata["help"] + (f" One of: {', '.join(choices)}." if choices else "")
            lines += [f"  --{field.name}={shown}", textwrap.indent(textwrap.fill(text, 94), " " * 6)]
    return "\n".join(lines)
