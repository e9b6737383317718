"""The manual's links lead somewhere, its commands take the flags that it gives them, and its examples import."""

import ast
import importlib
import re
import shlex
from pathlib import Path

import pytest

from tf_dialog import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def groups_of(module):
    """The settings that a command passes to `cli.run`."""
    call = ast.parse(Path(module.__file__).read_text()).body[-1].body[0].value
    return eval(f"[{', '.join(map(ast.unparse, call.args[1:]))}]", vars(module))


@each_page
def test_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"


@each_page
def test_commands_take_their_flags_and_examples_import(page):
    text = page.read_text().replace("\\\n", " ")
    for name, arguments in re.findall(r"^    .*python -m ((?:tf_dialog|benchmarks)\.\w+)([^#\n]*)", text, re.MULTILINE):
        module = importlib.import_module(name)
        if "cli.run(" in Path(module.__file__).read_text():
            cli.parse(shlex.split(arguments), *groups_of(module))
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        imports = [node for node in ast.parse(example).body if isinstance(node, ast.Import | ast.ImportFrom)]
        exec(compile(ast.Module(imports, []), page.name, "exec"), {})


def test_the_pretrained_defaults_are_listed():
    from tf_dialog.runs.pretraining import DEFAULTS

    text = (ROOT / "docs/pretrained.md").read_text()
    assert all((f"--{name}" if value is True else f"--{name}={value}") in text for name, value in DEFAULTS.items())
