"""The files that `new-plugin` writes."""

import json
import keyword
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from string import Template

from vidtoolbox.errors import require, suggest
from vidtoolbox.runtime.files import write_text

_TEMPLATES = Path(__file__).parent
USUAL_KINDS = ("head", "format")
KINDS = sorted(path.stem for path in _TEMPLATES.glob("kinds/*.template"))
"""Each has a template with its part, and then after lines that start with ---, its test and its configs."""


def write_plugin(folder: Path, kinds: Sequence[str] = USUAL_KINDS) -> str:
    """Returns the package's import name. Its parts are named after it, so that two such plugins never clash."""
    from importlib.metadata import packages_distributions  # slow to import

    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())), f"{folder} exists and is not empty."
    )
    module = re.sub(r"[^a-z0-9]+", "_", folder.resolve().name.lower()).strip("_")
    require(module.isidentifier() and not keyword.iskeyword(module), f"The name of {folder} must start with a letter.")
    taken = module in sys.stdlib_module_names or module in (*packages_distributions(), "vidtoolbox")
    require(not taken, f"{module} is the name of an installed module. Choose another folder name.")
    names = {"module": module, "package": module.replace("_", "-"), "Name": module.title().replace("_", "")}
    for kind in kinds:
        require(kind in KINDS, f"There is no kind of part {kind!r}. {suggest(kind, KINDS)}")
    for name, text in _files(list(dict.fromkeys(kinds)), names).items():
        write_text(folder / name, text)
    return module


def _files(kinds: Sequence[str], names: dict[str, str]) -> dict[str, str]:
    def filled(template: str, **further: str) -> str:
        return Template((_TEMPLATES / f"{template}.template").read_text(encoding="utf-8")).substitute(names, **further)

    module, files, configs = names["module"], {}, []
    stems = [kind.replace("-", "_") for kind in kinds]
    for kind, stem in zip(kinds, stems):
        files[f"{module}/{stem}.py"], *sections = re.split(r"^--- (.*)\n", filled(f"kinds/{kind}"), flags=re.MULTILINE)
        for title, text in zip(sections[::2], sections[1::2]):
            if title.startswith("config "):
                configs.append(f"{module}_{title.removeprefix('config ')}")
                files[f"{module}/configs/{configs[-1]}.py"] = text
            elif text:
                files[f"tests/test_{module}_{stem}.py"] = text
    described = {name: text.split('"""')[1] for name, text in files.items() if name.startswith(f"{module}/")}
    files["README.md"] = filled(
        "README.md", rows="\n".join(f"| `{name}` | {text} |" for name, text in described.items())
    )
    files["pyproject.toml"] = filled("pyproject.toml")
    imports = f"from {module} import {', '.join(sorted(stems))}  # noqa: F401"
    files[f"{module}/__init__.py"] = f'"""Importing this registers the parts."""\n\n{imports}\n'
    if configs:
        files[f"tests/test_{module}_configs.py"] = filled("test_configs.py", configs=json.dumps(configs))
    return files
