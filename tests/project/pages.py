"""Following a page of the manual: making the edits that it shows, running its commands and looking for its output."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Section:
    """What comes under a heading, or the whole page."""

    def __init__(self, page, heading=None):
        self.text = (ROOT / page).read_text()
        if heading:
            self.text = self.text.split(f"\n## {heading}\n")[1].split("\n## ")[0]

    def blocks(self, language):
        return re.findall(f"```{language}\n(.*?)```", self.text, re.DOTALL)

    def make_edits(self, project, spec):
        for hunk in self.blocks("diff")[0].rstrip("\n").split("\n\n"):
            old, new = ("\n".join(line[1:] for line in hunk.split("\n") if line[0] != other) for other in "+-")
            project.edit(old, new, spec)

    def run_commands(self, project):
        """Their exit codes. In the page's output, `...` stands for any text."""
        codes = []
        for step in "".join(self.blocks("console")).split("$ ascendgen ")[1:]:
            command, *shown = step.splitlines()
            result = project.run(*shlex.split(command))
            for line in shown:
                pattern = ".*".join(map(re.escape, line.split("...")))
                assert re.search(f"^{pattern}$", result.output, re.MULTILINE), f"{line}\nis not in\n{result.output}"
            codes.append(result.exit_code)
        return codes
