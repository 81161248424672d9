"""Write the API and command references from the code: `python docs/tools/references.py`."""

import dataclasses
import importlib
import inspect
import pkgutil
import re
import textwrap
from pathlib import Path

import griffe
import typer

from cardenvs.cli.main import app
from cardenvs.core.results import Result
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
        "core.results.Result",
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
    "Result": "tables to_json save",
    "View": "seat scores observation action_mask history facts would_win sample as_if states",
}
API = """# API reference

This page is made from the docstrings. What is neither here nor in the other pages is internal.
Shapes are in brackets, such as (tables, actions). A view also has the [facts](bots.md#the-view) of
its game. A game's options are on its page: [3-6-9](369.md) or [66](66.md).
"""
CODE_WIDTH = 80
RESULT = "As a `Result`, it has `tables`, `to_json` and `save`."
COMMANDS = """# Command reference

This page is made from `cardenvs COMMAND --help`. Each command is a thin cover over a function in
the [API](api.md).
"""


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(str(cell).replace("|", r"\|").split()) for cell in row] for row in lines)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def summary(docstring):
    return re.split(r"(?<=\.)\s", docstring.strip())[0]


def call(name, function):
    """Its signature without annotations, wrapped if it is long."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    parameters = [each for each in parameters if each.name != "self"]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    text = re.sub(r"<class '(.+?)'>", r"\1", text)
    return f"```py\n{textwrap.fill(name + text, CODE_WIDTH, subsequent_indent='    ')}\n```"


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
    if item.is_function or "Args:" in item.docstring.value:
        yield call(item.name, thing)
    yield from described(item)
    is_result = Result in getattr(thing, "__mro__", ())[1:]
    if is_result:
        yield RESULT
    if item.name.endswith("Tuning"):
        yield tuning_table(item, thing)
    elif item.is_class:
        names = MEMBERS[item.name].split() if item.name in MEMBERS else item.all_members
        members = [item.all_members[name] for name in names if not name.startswith("_")]
        members = [m for m in members if m.docstring and not m.name.isupper()]
        members = [m for m in members if not (is_result and m.inherited)]
        if values := [[f"`{m.name}`", m.docstring.value] for m in members if m.is_attribute]:
            yield table(["Attribute", "Meaning"], values)
        for method in (member for member in members if member.is_function):
            yield f"#### `{item.name}.{method.name}`"
            yield call(method.name, getattr(thing, method.name))
            yield from described(method)


def public_items():
    """Yield each module's name, with its functions and classes as griffe and Python see them."""
    package = griffe.load("cardenvs", search_paths=[DOCS.parent])
    for name, others in MODULES.items():
        module = importlib.import_module(name)
        things = [getattr(module, each) for each in getattr(module, "__all__", ())]
        things += [pkgutil.resolve_name(f"{name}.{path}") for path in others]
        items = [(package.modules_collection[f"{x.__module__}.{x.__name__}"], x) for x in things]
        yield name, sorted(items, key=lambda pair: (pair[0].is_class, pair[0].name))


def is_error(thing):
    return inspect.isclass(thing) and issubclass(thing, Exception)


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading).replace(" ", "-").lower()


def linked(block, anchors):
    """Turn each public name into a link, except in code, headings and a table's first column."""
    if block.startswith(("```", "#")):
        return block
    return re.sub(
        r"(?m)(?<!^\| )(?<!\[)`(\w+)`",
        lambda name: f"[{name[0]}](#{anchors[name[1]]})" if name[1] in anchors else name[0],
        block,
    )


def api():
    modules = dict(public_items())
    errors = [item for items in modules.values() for item, thing in items if is_error(thing)]
    modules = {name: [x for x in items if not is_error(x[1])] for name, items in modules.items()}
    names = [item.name for items in modules.values() for item, _ in items]
    # Anchors ignore case, so the heading of `Review` has to differ from that of `review`.
    headings = {
        name: f"`{name}`" + (" (class)" if name[0].isupper() and name.lower() in names else "")
        for name in names
    }
    anchors = {name: anchor(heading) for name, heading in headings.items()}

    yield API.rstrip()
    yield "## Index"
    for module, items in modules.items():
        rows = ([f"[`{x.name}`](#{anchors[x.name]})", summary(x.docstring.value)] for x, _ in items)
        yield table([f"In `{module}`", "Summary"], rows)
    yield "The [errors](#errors) come last."
    for module, items in modules.items():
        yield f"## `{module}`"
        for item, thing in items:
            yield f"### {headings[item.name]}"
            others = {name: target for name, target in anchors.items() if name != item.name}
            yield from (linked(block, others) for block in entry(item, thing))
    yield "## Errors"
    yield "These are all in `cardenvs`."
    yield table(["Error", "Cause"], ([f"`{e.name}`", e.docstring.value] for e in errors))


def option_row(parameter, label):
    """The default shares a cell with the meaning, so that the table fits a phone."""
    default = parameter.default
    is_shown = default is not None and default is not False and default != ""
    names = [label] if label else parameter.opts + parameter.secondary_opts
    meaning = (parameter.help or "") + (f" Default: `{default}`." if is_shown else "")
    return [", ".join(f"`{name}`" for name in names), meaning]


def commands():
    found = typer.main.get_command(app).commands
    yield COMMANDS.rstrip()
    rows = ([f"[`{name}`](#{name})", summary(command.help)] for name, command in found.items())
    yield table(["Command", "Summary"], rows)
    for name, command in found.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        labels = {each: each.metavar or each.name.upper() for each in arguments}
        yield f"## `{name}`"
        yield f"```text\ncardenvs {' '.join([name, *labels.values()])} [OPTIONS]\n```"
        yield inspect.cleandoc(command.help)
        rows = (option_row(each, labels.get(each)) for each in command.params)
        yield table(["Argument or option", "Meaning"], rows)


def pages():
    return {DOCS / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (api, commands)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
