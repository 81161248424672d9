"""Write the API and command references from the code: `python docs/tools/references.py`."""

import dataclasses
import importlib
import inspect
import pkgutil
import textwrap
from pathlib import Path

import griffe
import typer

from cardenvs.cli.main import app
from cardenvs.games import GAMES, make_game
from cardenvs.training.methods import METHODS
from cardenvs.training.tuning import recipe_for

DOCS = Path(__file__).parents[1]
# Beside what each module exports, the types that its functions return.
MODULES = {
    "cardenvs": [
        "analysis.advice.Advice",
        "analysis.curves.Comparison",
        "analysis.exploit.run.Exploit",
        "analysis.review.Review",
        "records.match_record.MatchRecord",
    ],
    "cardenvs.envs.sb3": ["make_vec_env"],
    "cardenvs.arena": [],
    "cardenvs.training": [],
    "cardenvs.study": [],
}
# Other classes show every member that has a docstring.
MEMBERS = {
    "Agent": "act choose choose_batch reseed start observe close",
    "Game": "name options players action_names action observation_layout state_layout history_size "
    "history_names symmetries",
    "MatchRecord": "deals forfeits start cards replay",
    "Potential": "",
    "View": "seat scores observation action_mask history facts would_win sample as_if states",
}
API = """# API reference

This page is made from the docstrings. What is neither here nor in the other pages is internal.
Shapes are in brackets, such as (tables, actions). A view also has the [facts](bots.md#the-view) of
its game.
"""
COMMANDS = """# Command reference

This page is made from `cardenvs COMMAND --help`. Each command is a thin cover over a function in
the [API](api.md).
"""


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(str(cell).replace("|", r"\|").split()) for cell in row] for row in lines)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def call(name, function):
    """Its signature without annotations, wrapped if it is long."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    parameters = [each for each in parameters if each.name != "self"]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return f"```text\n{textwrap.fill(name + text, 96, subsequent_indent='    ')}\n```"


def described(item):
    for section in item.docstring.parse("google", warnings=False) if item.docstring else ():
        match section.kind.value:
            case "text":
                yield section.value
            case "parameters" | "attributes" as kind:
                rows = ([f"`{each.name}`", each.description] for each in section.value)
                yield table(["Argument" if kind == "parameters" else "Attribute", "Meaning"], rows)
            case "returns":
                yield "**Returns** " + " ".join(
                    " ".join(r.description for r in section.value).split()
                )
            case "raises":
                rows = ([f"`{each.annotation}`", each.description] for each in section.value)
                yield table(["Raises", "When"], rows)


def tuning_table(item, kind):
    method = next(
        name for name in METHODS if type(recipe_for(make_game("66")).tuning(name)) is kind
    )
    defaults = [recipe_for(make_game(game)).tuning(method) for game in GAMES]
    rows = (
        [f"`{f.name}`", *(getattr(each, f.name) for each in defaults), item[f.name].docstring.value]
        for f in dataclasses.fields(kind)
    )
    return table(
        ["Name", *(f"Default in {make_game(game).title}" for game in GAMES), "Meaning"], rows
    )


def entry(item, thing):
    yield f"### `{item.name}`"
    if item.is_function or "Args:" in item.docstring.value:
        yield call(item.name, thing)
    yield from described(item)
    if item.name.endswith("Tuning"):
        yield tuning_table(item, thing)
    elif item.is_class:
        names = MEMBERS[item.name].split() if item.name in MEMBERS else item.all_members
        members = [item.all_members[name] for name in names if not name.startswith("_")]
        members = [member for member in members if member.docstring]
        if values := [[f"`{m.name}`", m.docstring.value] for m in members if m.is_attribute]:
            yield table(["Attribute", "Meaning"], values)
        for method in (member for member in members if member.is_function):
            yield f"#### `{item.name}.{method.name}`"
            yield call(method.name, getattr(thing, method.name))
            yield from described(method)


def api():
    yield API.rstrip()
    package = griffe.load("cardenvs", search_paths=[DOCS.parent])
    for name, others in MODULES.items():
        yield f"## `{name}`"
        module = importlib.import_module(name)
        things = [getattr(module, each) for each in getattr(module, "__all__", ())]
        things += [pkgutil.resolve_name(f"{name}.{path}") for path in others]
        items = [(package.modules_collection[f"{x.__module__}.{x.__name__}"], x) for x in things]
        errors = [item for item, x in items if inspect.isclass(x) and issubclass(x, Exception)]
        for item, thing in sorted(items, key=lambda pair: (pair[0].is_class, pair[0].name)):
            if item not in errors:
                yield from entry(item, thing)
        if errors:
            yield "### Errors"
            yield table(["Error", "Cause"], ([f"`{e.name}`", e.docstring.value] for e in errors))


def commands():
    yield COMMANDS.rstrip()
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        words = [each.metavar or each.name.upper() for each in arguments]
        yield f"## `{name}`"
        yield f"```text\ncardenvs {' '.join([name, *words])} [OPTIONS]\n```"
        yield inspect.cleandoc(command.help)
        labels = dict(zip(arguments, words, strict=True))
        rows = (
            [
                f"`{labels.get(each) or ', '.join(each.opts + each.secondary_opts)}`",
                ""
                if each.default is None or each.default is False or each.default == ""
                else f"`{each.default}`",
                each.help or "",
            ]
            for each in command.params
        )
        yield table(["Argument or option", "Default", "Meaning"], rows)


def pages():
    return {DOCS / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (api, commands)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
