"""The one policy for a tool's `out`: a folder holds one piece of work.

The same work goes on there, or is repeated. Other work, and a folder of other files, are refused.
"""

import contextlib
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cardenvs.core.digests import digest_of, file_digest
from cardenvs.core.errors import RunFolderError
from cardenvs.core.files import PARTIAL, write_atomically
from cardenvs.core.versions import Version, Versioned

SETTINGS, VERSIONS = "settings.json", "versions.json"
_LOCK, _FINGERPRINTS = ".lock", "fingerprints"


@contextlib.contextmanager
def run_folder(
    folder: Path | None,
    settings: Mapping[str, Any],
    inputs: Mapping[str, Versioned],
    extending: Collection[str] = (),
) -> Iterator[None]:
    """Hold the folder for a run with these settings: a new run, or the same one going on.

    `inputs` are its players, hooks and data, each under the words that name it.
    The settings in `extending` may have changed, and replace those that are stored.
    Without a folder, nothing is held.
    """
    if folder is None:
        yield
        return
    if not (folder / SETTINGS).exists():
        refuse_other_contents(folder)
    versions = {name: each.version for name, each in inputs.items()}
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, timeout=0)  # The system releases it if the process is killed.
    try:
        lock.acquire()
    except Timeout:
        raise RunFolderError(
            f"{folder} is in use by another run. If none is running, this file system has kept "
            f"the lock of one that was killed: delete {folder / _LOCK}"
        ) from None
    try:
        stored, settings = stored_settings(folder), json.loads(json.dumps(settings))
        if stored:
            _refuse_other_settings(folder, stored, settings, extending)
            _refuse_other_versions(folder, inputs)
        if extending or not stored:  # Any fingerprints stay until the versions take their place.
            kept = {name: stored[name] for name in stored.keys() & {_FINGERPRINTS}}
            _write_json(folder / SETTINGS, {**settings, **kept})
        if not (folder / VERSIONS).exists():
            store_versions(folder, versions)
        yield
    finally:
        lock.release()


def refuse_other_contents(folder: Path) -> None:
    if folder.exists():
        others = (p for p in folder.glob("*") if p.name != _LOCK and p.suffix != PARTIAL)
        if not folder.is_dir() or any(others):
            raise RunFolderError(
                f"{folder} holds something that is not a run of this kind: choose a new folder"
            )


def stored_settings(folder: Path) -> dict[str, Any]:
    """Read the settings of the run in a folder. They are empty if it holds none."""
    return _read_json(folder / SETTINGS)


def stored_versions(folder: Path) -> dict[str, Version]:
    try:
        return {name: Version(**each) for name, each in _read_json(folder / VERSIONS).items()}
    except TypeError as error:
        raise RunFolderError(f"{folder / VERSIONS} is damaged: {error}") from None


def store_versions(folder: Path, versions: Mapping[str, Version]) -> None:
    _write_json(folder / VERSIONS, {name: each._asdict() for name, each in versions.items()})


def changed_settings(
    then: Mapping[str, Any], now: Mapping[str, Any], exempt: Collection[str] = ()
) -> dict[str, tuple[str, str]]:
    """Return both values, as JSON, of each setting that differs.

    A setting that one side lacks was added since, and until then was switched off.
    """
    return {
        name: (json.dumps(then.get(name)), json.dumps(now.get(name)))
        for name in {**then, **now}
        if then.get(name) != now.get(name)
        and name not in (*exempt, _FINGERPRINTS)
        and ((name in then and name in now) or then.get(name) or now.get(name))
    }


def _read_json(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise RunFolderError(f"{path} is damaged: {error}") from None


def _write_json(path: Path, value: object) -> None:
    write_atomically(path, f"{json.dumps(value, indent=2)}\n".encode())


def _refuse_other_settings(
    folder: Path, stored: Mapping[str, Any], settings: Mapping[str, Any], exempt: Collection[str]
) -> None:
    if stored.get("format") != settings["format"]:
        raise RunFolderError(f"{folder} holds no {settings['format']}: choose a new folder")
    if changes := changed_settings(stored, settings, exempt):
        listed = "; ".join(f"{name} was {a} and is now {b}" for name, (a, b) in changes.items())
        raise RunFolderError(
            f"{folder} holds a run with other settings: {listed}. "
            "Repeat them to go on with it, or choose a new folder."
        )


def _refuse_other_versions(folder: Path, inputs: Mapping[str, Versioned]) -> None:
    versions = stored_versions(folder)
    fingerprints = {} if versions else stored_settings(folder).get(_FINGERPRINTS, {})
    for name, each in inputs.items():
        change = each.change_since(versions[name]) if name in versions else None
        if name in fingerprints and not _fits(each, fingerprints[name], folder / SETTINGS):
            change = "its code, weights or contents have changed"
        if change:
            raise RunFolderError(
                f"{folder} holds a run with another version of {name}: {change}. "
                "Put it back to go on, or choose a new folder."
            )


def _fits(now: Versioned, fingerprint: str, settings_file: Path) -> bool:
    """Check the one digest that release 0.2.0 kept of each input.

    That of code also covered the data that it read, which cannot be listed again. So code passes
    too if none of its files is newer than the run.
    """
    if not now.is_code:
        return fingerprint == now.version.settings
    texts = {name: source.text for name, source in now.sources.items()}
    data = sorted(map(file_digest, now.inputs.values()))
    files = [*(source.path for source in now.sources.values()), *now.inputs.values()]
    return fingerprint == digest_of((texts, *now.settings, data)) or all(
        path.stat().st_mtime <= settings_file.stat().st_mtime for path in files
    )
