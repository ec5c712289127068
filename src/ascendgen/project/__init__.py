"""A project on disk: its settings, its specs, and the generated files that belong to each.

settings = load_settings(out=out)
for spec_file in find_specs(paths, settings): ...          # SpecFile(path, folder)
update = plan_update(spec, spec_file.folder, settings)     # reads only; `update.conflicts` are findings
apply_updates([update])
"""

from ascendgen.project.files import locked, write_atomically
from ascendgen.project.selection import SpecFile, find_specs
from ascendgen.project.settings import Settings, load_settings
from ascendgen.project.surveys import Survey, survey
from ascendgen.project.updates import Update, apply_updates, plan_update

__all__ = [
    "Settings",
    "SpecFile",
    "Survey",
    "Update",
    "apply_updates",
    "find_specs",
    "load_settings",
    "locked",
    "plan_update",
    "survey",
    "write_atomically",
]
