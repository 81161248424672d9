"""Run the tutorials as a reader would, and put their real output and pictures into the pages.

`python docs/tools/tutorials.py [NAME...]`. In a page, a Python block with a title is a file to
save, a `sh` block is run, and a `text` block after it holds what that printed, or only its end
if the block starts with three dots. A picture's title is the file that it shows.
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
    r"|```sh\n(?P<commands>.*?)```(?:\n\n```text\n(?P<output>.*?)```)?",
    re.DOTALL,
)
PICTURE = re.compile(r'\]\((?P<kept>[\w-]+\.png) "(?P<made>.+?)"\)')
LAST_LINES = 5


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
        return f"```sh\n{step['commands']}```\n\n```text\n" + "\n".join([*lines, "```"])

    return STEP.sub(run, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        if page.stem in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                page.write_text(text := follow(page, Path(folder)), encoding="utf-8")
                for picture in PICTURE.finditer(text):
                    shutil.copy(Path(folder, picture["made"]), page.parent / picture["kept"])
