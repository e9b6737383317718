"""A conversation with a model in a terminal, or through a pipe."""

import itertools
import re
import sys
from collections.abc import Callable

from tf_dialog.cli import printable, printable_lines
from tf_dialog.data.dialogue import LINE_BREAK
from tf_dialog.errors import UserError
from tf_dialog.serving.model import Candidate, ExportedModel

_TURNS_SENT = 100  # More than a model reads.
_ALTERNATIVES = 16
_HELP = """\
/alternatives   other replies to your last turn, with their scores
/keyword WORD   put WORD, or a phrase, in every reply; /keyword alone stops that
/history        the conversation so far
/reset          start a new conversation
/quit           leave, as does Ctrl-D"""


class Conversation:
    """The turns so far, and the commands that act on them. Only replies go to standard output."""

    def __init__(self, model: ExportedModel, seed: int) -> None:
        self._model, self._seeds = model, itertools.count(seed)
        self._turns: list[str] = []
        self._keyword = ""
        self._commands: dict[str, Callable[[str], None]] = {
            "/alternatives": self._show_alternatives,
            "/keyword": self._set_keyword,
            "/history": self._show_history,
            "/reset": self._reset,
            "/help": lambda _: _note(_HELP),
            "/quit": lambda _: sys.exit(0),
        }

    def run_in_terminal(self) -> None:
        """Prompts for turns. An error costs only the line that caused it."""
        import readline  # noqa: F401  Gives `input` line editing and history.

        _note(f"Talking to {printable(self._model.name)}. /help lists the commands.")
        while True:
            try:
                line = input("you> ").strip()
                if re.match(r"/\w+(\s|$)", line) and line.split()[0] not in self._commands:
                    raise UserError(f"{line.split()[0]} is not a command. /help lists them.")
                if line and not self._obey(line):
                    print(_shown("bot> ", self._answer(line)))
            except UserError as error:
                _note(f"error: {printable(str(error))}")
            except EOFError:
                print()
                return

    def run_in_pipe(self) -> None:
        """Writes one line for each line that is not a command: the reply, or nothing if the line is blank."""
        for line in map(str.strip, sys.stdin):
            if not line:
                print(flush=True)
            elif not self._obey(line):
                print(LINE_BREAK.join(printable_lines(self._answer(line).text)), flush=True)

    def _obey(self, line: str) -> bool:
        """Carries out `line` if it is a command."""
        command, *words = line.split()
        if command in self._commands:
            self._commands[command](" ".join(words))
        return command in self._commands

    def _answer(self, turn: str) -> Candidate:
        turns = [*self._turns, turn]
        reply = self._candidates(turns)[0] if self._keyword else self._model.best(turns[-_TURNS_SENT:])
        self._turns += [turn, reply.text]
        return reply

    def _candidates(self, turns: list[str]) -> list[Candidate]:
        return self._model.generate(turns[-_TURNS_SENT:], keyword=self._keyword, seed=next(self._seeds))

    def _show_alternatives(self, _: str) -> None:
        if not self._turns:
            raise UserError("say something first; /alternatives shows other replies to it.")
        distinct: dict[str, Candidate] = {}
        for candidate in self._candidates(self._turns[:-1]):
            distinct.setdefault(candidate.text, candidate)
        for candidate in itertools.islice(distinct.values(), _ALTERNATIVES):
            _note(_shown(f"{candidate.score:8.3f}  ", candidate))

    def _set_keyword(self, keyword: str) -> None:
        if keyword:
            self._model.generate([], keyword=keyword, seed=0)  # Raises now if the model cannot place it.
        self._keyword = keyword
        _note(f"Every reply will hold: {printable(keyword)}" if keyword else "No keyword is set.")

    def _show_history(self, _: str) -> None:
        for speaker, turn in zip(itertools.cycle(["you", "bot"]), self._turns):
            _note(_after(f"{speaker}: ", turn))

    def _reset(self, _: str) -> None:
        self._turns, self._keyword = [], ""
        _note("A new conversation.")


def _shown(label: str, reply: Candidate) -> str:
    return _after(label, reply.text) + (f"  [{printable(reply.keyword)}]" if reply.keyword else "")


def _after(label: str, text: str) -> str:
    """Later lines stand under the first."""
    return label + ("\n" + " " * len(label)).join(printable_lines(text))


def _note(text: str) -> None:
    print(text, file=sys.stderr)
