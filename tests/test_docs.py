"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from helpers import ROOT, run_python

from vidtoolbox import testing
from vidtoolbox.config import load_config

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *ROOT.glob("plugins/*/README.md")]


@pytest.fixture
def examples(tmp_path):
    for page in PAGES:
        for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            (tmp_path / name).write_text(code)
    return tmp_path


@pytest.mark.parametrize("name", ["tdn_detector.py", "one_pass.py", "my_detector.py"])
def test_composed_detectors(examples, name):
    assert testing.check_config(examples / name)


def test_the_config_for_people_from_mmaction2_and_the_training_aids(examples):
    small = {
        "model.backbone.width": 4,
        "model.backbone.pretrained": None,
        "model.preprocessing": dict(resize=36, crop=32),
    }
    assert testing.check_config(examples / "tsn.py", options=small)
    assert testing.check_config(examples / "careful.py", options={"train_cfg.val_interval": 1})


def test_inheriting(examples):
    assert load_config(examples / "slower.py").train_cfg.max_iters == 2000


@pytest.mark.slow
def test_a_head_with_its_own_target_takes_under_forty_lines(examples):
    assert len((examples / "fit.py").read_text().splitlines()) < 40
    result = run_python("-m", "pytest", "-q", "test_fit.py", cwd=examples)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "printed"), [("api.py", "liveliest moment"), ("parts.py", "16 (4096,)"), ("sweep.py", "lr 0.01 top-1")]
)
def test_the_python_api(examples, name, printed):
    result = run_python(name, cwd=examples)
    assert printed in result.stdout, result.stderr


def test_links():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_each_layer_imports_only_from_those_above_it():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## Layers")[1].split("##")[0]
    layers = [name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for name in re.findall(r"\w+", cell)]
    for source in (ROOT / "vidtoolbox").rglob("*.py"):
        layer = source.relative_to(ROOT / "vidtoolbox").parts[0].removesuffix(".py")
        if layer not in ("__init__", "__main__", "configs"):
            imported = re.findall(r"^ *(?:from|import) vidtoolbox\.(\w+)", source.read_text("utf-8"), re.MULTILINE)
            assert set(imported) <= set(layers[: layers.index(layer) + 1]), source
