"""Hooks for MkDocs. The pages link to the repository's files, so the site takes those in."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES_OUTSIDE = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"(?<=\]\()(?!http)[^)# ]+")


def place_of(path):
    """A file's place in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return PAGES_OUTSIDE.get(path) or f"source/{path.relative_to(ROOT).as_posix().lstrip('.')}.md"


def on_files(files, config):
    for page, place in PAGES_OUTSIDE.items():
        files.append(File.generated(config, place, abs_src_path=str(page)))
    pages = [*PAGES_OUTSIDE, *DOCS.rglob("*.md")]
    linked = {
        (page.parent / link).resolve()
        for page in pages
        for link in LINK.findall(page.read_text(encoding="utf-8"))
    }
    for path in linked - PAGES_OUTSIDE.keys():
        if path.is_file() and not path.is_relative_to(DOCS):
            code = f"````{path.suffix[1:]}\n{path.read_text(encoding='utf-8')}````"
            text = f"# `{path.relative_to(ROOT).as_posix()}`\n\n{code}\n"
            files.append(File.generated(config, place_of(path), content=text))
    return files


def on_page_markdown(markdown, page, **_):
    if not page.file.abs_src_path:  # A source file.
        return markdown
    folder, here = Path(page.file.abs_src_path).parent, posixpath.dirname(page.file.src_uri)
    return LINK.sub(
        lambda link: posixpath.relpath(place_of((folder / link[0]).resolve()), here or "."),
        markdown,
    )
