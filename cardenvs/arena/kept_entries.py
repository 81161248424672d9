"""Which games of a kept round robin still stand when its entries come, go or change."""

from collections.abc import Collection, Mapping
from pathlib import Path

from cardenvs.arena.journal import FolderJournal
from cardenvs.arena.legs import Leg
from cardenvs.arena.logs import log_file
from cardenvs.core.errors import BotError, RunFolderError
from cardenvs.core.run_folders import store_versions, stored_settings, stored_versions
from cardenvs.core.text import in_words
from cardenvs.core.versions import Version, Versioned, Watch


def refuse_another_tournament(folder: Path, names: Collection[str]) -> None:
    earlier = [name for name, _ in stored_settings(folder).get("agents", ())]
    if earlier and not {*earlier} & {*names}:
        raise RunFolderError(
            f"{folder} holds a run of other agents, such as {earlier[0]}: choose a new folder"
        )


def admit(folder: Path, journal: FolderJournal[Leg], entries: Mapping[str, Versioned]) -> list[str]:
    """Store the entries' versions, and discard the games of earlier ones. Return notes on that.

    The games of an entry that is absent stay, in case it comes back.
    """
    versions = stored_versions(folder)
    played = {name for leg in journal.earlier for name in leg.pair}
    changes = {name: _change(entries[name], versions, name) for name in entries if name in played}
    mended = [name for name, change in changes.items() if change]
    _discard_games(journal, mended)
    for name in entries.keys() - played | {*mended}:
        log_file(folder, name).unlink(missing_ok=True)
        versions[name] = entries[name].version
    store_versions(folder, versions)
    notes = [f"{name} played its games again, since {changes[name]}." for name in mended]
    if absent := sorted(played - entries.keys()):
        notes.append(f"The games of {in_words(absent)} are kept, but do not count.")
    return notes


def verify(journal: FolderJournal[Leg], watches: Mapping[str, Watch]) -> list[str]:
    """Do as `Watch.verify` does, and discard the games of only those entries that changed."""
    notes, errors = list[str](), dict[str, BotError]()
    for name, watch in watches.items():
        try:
            notes += watch.verify()
        except BotError as error:
            errors[name] = error
    _discard_games(journal, errors)
    if errors:
        raise BotError("\n".join([*map(str, errors.values()), "The other entries' games stand."]))
    return notes


def _change(entry: Versioned, versions: Mapping[str, Version], name: str) -> str | None:
    if name not in versions:
        return "its version was not stored"
    # The files come first, since confirming a change in play takes new processes.
    by_files = versions[name].change_to(entry.version._replace(behaviour=None))
    return by_files or entry.change_since(versions[name])


def _discard_games(journal: FolderJournal[Leg], names: Collection[str]) -> None:
    if names:
        journal.discard(lambda line: any(name in names for name in line["pair"]))
