"""An arena's entries: reading `NAME=SPEC` and globs, and finding those that cannot be loaded."""

import glob
import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from cardenvs.agents.player import Player
from cardenvs.agents.specs import AgentSpec, built_in_kind, numbered, spec_name
from cardenvs.core.checks import shown, whole_number
from cardenvs.core.errors import CardEnvsError, OptionError
from cardenvs.core.files import users_path
from cardenvs.core.specs import MAX_SPEC_LENGTH
from cardenvs.core.text import printable

MAX_AGENTS = 64
_PROGRAM = "exec:"
_WILDCARD = re.compile(r"[*?]|\[.+?\]")
_SUFFIXES = r"\.(?:py|safetensors|zip)"
_FILE, _SUFFIX = rf"(.+?{_SUFFIXES})", re.compile(rf"{_SUFFIXES}$", re.IGNORECASE)
_SPEC_OF_A_FILE = re.compile(rf"{_FILE}(?=:|$)", re.IGNORECASE)
_MODEL_OPTION = re.compile(rf"[:,]\s*model\s*=\s*{_FILE}\s*(?=,|$)", re.IGNORECASE)
# Such as checkpoints/step-*, where a wildcard hides the suffix.
_BARE_PATH = re.compile(r"([^:]+)")
_WORD = re.compile(r"[^\W_]*")


class Entries(NamedTuple):
    players: dict[str, Player]
    unloadable: dict[str, str]
    """The cause of each failure, by the entry's name."""


def read_entries(agents: Sequence[AgentSpec] | Mapping[str, AgentSpec]) -> dict[str, AgentSpec]:
    """Give each entry a name of its own, with an entry for each file that a glob matches."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise OptionError("agents must be a list or a dict of agents")
    typed: list[tuple[str | None, AgentSpec]]
    if isinstance(agents, Mapping):
        typed = [(str(name), spec) for name, spec in agents.items()]
    else:
        typed = [*map(_name_and_spec, agents)]
    # Each has its name, the name to take if that is not its alone, and its spec.
    entries = list[tuple[str, str | None, AgentSpec]]()
    for name, spec in typed:
        if matches := _matches(spec):
            prefix = f"{name}/" if name else ""
            entries += [(prefix + part, prefix + each, each) for part, each in matches]
        elif name is None:
            entries.append((spec_name(spec), spec_name(spec), spec))
        else:
            entries.append((name, None, spec))
    whole_number("The number of agents", len(entries), 1, MAX_AGENTS)
    uses = Counter(name for name, _, _ in entries)
    names = [other if other and uses[name] > 1 else name for name, other, _ in entries]
    for name, other, _ in entries:
        if other is None and names.count(name) > 1:
            raise OptionError(f"Two agents are named {shown(name)}")
    return dict(zip(numbered(names), (spec for _, _, spec in entries), strict=True))


def load_entries(specs: Mapping[str, AgentSpec], load: Callable[[AgentSpec], Player]) -> Entries:
    """Load every entry. Unless two are left to compare, raise one error for all that failed."""
    players, errors = dict[str, Player](), dict[str, CardEnvsError | OSError]()
    for name, spec in specs.items():
        try:
            players[name] = load(spec)
        except (CardEnvsError, OSError) as error:
            errors[name] = error
    if errors and len(players) < 2:
        first = next(iter(errors.values()))
        if len(errors) == 1:
            raise first
        lines = [printable(f"  {name}: {error}") for name, error in errors.items()]
        raise type(first)("\n".join([f"{len(errors)} agents cannot be loaded:", *lines])) from first
    return Entries(players, {name: str(error) for name, error in errors.items()})


def _name_and_spec(spec: AgentSpec) -> tuple[str | None, AgentSpec]:
    """Split `NAME=SPEC`. An equals sign may instead belong to an option or to a path."""
    if not isinstance(spec, str) or len(spec) > MAX_SPEC_LENGTH:
        return None, spec
    name, equals, rest = spec.partition("=")
    if not equals or ":" in name:
        return None, spec
    path, folder = _path_in(spec), os.path.dirname(name)  # noqa: PTH120
    if path and (_exists(path[1]) or _files(path[1]) or (folder and _exists(folder))):
        return None, spec
    if not (name.strip() and rest.strip()):
        raise OptionError(
            f"Write NAME=SPEC with both parts and no space at =, unlike {shown(spec)}"
        )
    return name.strip(), rest.strip()


def _matches(spec: AgentSpec) -> list[tuple[str, str]]:
    """List a name and a spec for each file that the spec's glob matches, if it has a glob."""
    text = os.fspath(spec) if isinstance(spec, str | os.PathLike) else ""
    if len(text) > MAX_SPEC_LENGTH or not _WILDCARD.search(text):
        return []
    if text.startswith(_PROGRAM):
        return [*_matching_programs(text.removeprefix(_PROGRAM))]
    if not (found := _path_in(text)) or not _is_glob(pattern := found[1]):
        return []
    if not (paths := _files(pattern)):
        raise OptionError(
            f"No file matches {pattern}. A glob ends in the files' names, as in "
            "class/*/bot.py:choose or runs/*/model.safetensors."
        )
    start, end = found.span(1)
    return [(_name_of(path, pattern), text[:start] + path + text[end:]) for path in paths]


def _path_in(spec: str) -> re.Match[str] | None:
    """Find the part of a spec that may be a path, as the match's first group."""
    if built_in_kind(spec):
        return _MODEL_OPTION.search(spec)
    return _SPEC_OF_A_FILE.match(spec) or _BARE_PATH.fullmatch(spec)


def _matching_programs(command: str) -> Iterator[tuple[str, str]]:
    """Expand the first word that matches files. Any other wildcard is the program's own affair."""
    try:
        words = shlex.split(command)
    except ValueError:
        return  # Loading it will say what is wrong.
    for place, word in enumerate(words):
        if _is_glob(word) and (paths := _files(word)):
            for path in paths:
                filled_in = [*words[:place], path, *words[place + 1 :]]
                yield _name_of(path, word), _PROGRAM + shlex.join(filled_in)
            return


def _is_glob(path: str) -> bool:
    return bool(_WILDCARD.search(path)) and not _exists(path)


def _exists(path: str) -> bool:
    return users_path(path).exists()


def _files(pattern: str) -> list[str]:
    # Unlike Path, these keep a leading "./", by which a program is found.
    paths = glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
    return sorted(filter(os.path.isfile, paths))


def _name_of(path: str, pattern: str) -> str:
    """Return the whole words of the path that the wildcards matched.

    The other matches play no part, so that a late entry changes nobody's name.
    """
    pattern, path = users_path(pattern).as_posix(), PurePath(path).as_posix()
    before, *_, after = _WILDCARD.split(pattern)
    start = len(before) - len(_WORD.findall(before[::-1])[0])
    end = len(path) - len(after) + len(_WORD.findall(after)[0])
    return _SUFFIX.sub("", path[start:end]) or path
