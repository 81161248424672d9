"""Run the tutorials as a reader would, and put their real output and pictures into the pages.

`python docs/tools/tutorials.py [NAME...]`. In a page, a Python block with a title is a file to
save, a `sh` block is run, and a `text` block after it holds what that printed, or only its end
if the block starts with three dots. A `text` block has a title if its figures vary by processor.
A picture's title is the file that it shows.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PAGES = sorted((Path(__file__).parents[1] / "tutorials").glob("*.md"))
STEP = re.compile(
    r'```python title="(?P<file>.+?)"\n(?P<code>.*?)```'
    r"|```sh\n(?P<commands>.*?)```(?:\n\n```text(?P<title>[^\n]*)\n(?P<output>.*?)```)?",
    re.DOTALL,
)
PICTURE = re.compile(r'\]\((?P<kept>[\w-]+\.png) "(?P<made>.+?)"\)')
LAST_LINES = 5
TABLE_RULE = re.compile(r"─+")
WORD = re.compile(r"[A-Za-z]{3,}")  # Not the "to" that only some intervals have.
COUNT = re.compile(r"\d+(?:,\d{3})+")
# Which habits and moves a review picks out depends on its figures.
PICKED_BY_A_REVIEW = re.compile(r"(?s:\A.*?(?=^In all,))|^(It played|  Hand|  Trumps) .*", re.M)


def follow(page, folder):
    """The page's text, with the output that its commands give now."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"PATH": path, "COLUMNS": "96"}}

    def run(step):
        if step["file"]:
            (folder / step["file"]).write_text(step["code"], encoding="utf-8")
            return step[0]
        command = ["bash", "-ec", step["commands"]]
        printed = subprocess.check_output(command, encoding="utf-8", **options)
        if step["output"] is None:
            return step[0]
        lines = [line.rstrip() for line in printed.splitlines()]
        lines = lines if not step["output"].startswith("...") else ["...", *lines[-LAST_LINES:]]
        return step.string[step.start() : step.start("output")] + "\n".join([*lines, "```"])

    return STEP.sub(run, page.read_text(encoding="utf-8"))


def repeatable_output(text):
    """List the parts of a page's output that every run gives, on any machine."""
    found = []
    for step in STEP.finditer(text):
        paragraphs = [without_timings(each) for each in (step["output"] or "").split("\n\n")]
        output = TABLE_RULE.sub("", "\n".join(paragraphs))
        if step["title"]:
            words = WORD.findall(PICKED_BY_A_REVIEW.sub("", output))
            found += [*words, *COUNT.findall(output)]
        else:
            found += [line.split() for line in output.splitlines()]
    return found


def without_timings(paragraph):
    """Drop an arena's last column if it holds timings, and the headings, which wrap to fit it."""
    headings, *rows = TABLE_RULE.split(paragraph, maxsplit=1)
    if rows and "Ms" in headings.split():
        return re.sub(r"\S+$", "", rows[0], flags=re.MULTILINE)
    return paragraph


if __name__ == "__main__":
    for page in PAGES:
        if page.stem in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                page.write_text(text := follow(page, Path(folder)), encoding="utf-8")
                for picture in PICTURE.finditer(text):
                    shutil.copy(Path(folder, picture["made"]), page.parent / picture["kept"])
