"""Wheels of the toolbox and of plugins, installed outside the checkout and used through the command."""

import os
import shutil

import pytest
from helpers import QUICK, ROOT, as_options, run_python

from vidtoolbox.scaffold import KINDS, write_plugin

pytestmark = pytest.mark.slow


def install(target, *sources):
    flags = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", target]
    result = run_python("-m", "pip", "install", *flags, *sources)
    assert result.returncode == 0, result.stderr


def python_with(folders, *arguments):
    return run_python(*arguments, cwd=folders[0], env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))})


def fake_package(site, name, code):
    (site / f"{name}-1.dist-info").mkdir(parents=True)
    (site / f"{name}-1.dist-info/METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (site / f"{name}-1.dist-info/entry_points.txt").write_text(f"[vidtoolbox.plugins]\n{name} = {name}\n")
    (site / f"{name}.py").write_text(code)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    leftovers = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "work_dirs")
    for name in ("vidtoolbox", "configs", "plugins"):
        shutil.copytree(ROOT / name, root / "source" / name, ignore=leftovers)
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, root / "source")
    write_plugin(root / "my-plugin", KINDS)
    install(root / "toolbox", root / "source")
    install(root / "plugins", root / "my-plugin", *(root / "source/plugins").iterdir())
    return root


def test_plugins_install_pass_their_tests_and_work_in_every_command(root, segments_table):
    assert (root / "toolbox/vidtoolbox/py.typed").exists()
    assert len(list((root / "toolbox/vidtoolbox/scaffold").glob("kinds/*.template"))) == len(KINDS) > 15
    sites = [root / "toolbox", root / "plugins"]
    tests = [root / "my-plugin/tests", *(root / "source/plugins").glob("*/tests")]
    result = python_with(
        sites, "-m", "pytest", "-q", "--import-mode=importlib", "-c", os.devnull, "--rootdir", root, *tests
    )
    assert result.returncode == 0, result.stdout

    options = as_options(QUICK | {"train_dataloader.num_workers": 1, "train_dataloader.start_method": "spawn"})
    result = python_with(
        sites,
        "-m",
        "vidtoolbox",
        "train",
        "my_plugin_tiny",
        "--data",
        segments_table,
        "--work-dir",
        root / "run",
        *options,
    )
    assert result.returncode == 0, result.stderr
    predict = ["-m", "vidtoolbox", "predict", root / "run/model.safetensors", segments_table.with_name("val_00.mp4")]
    assert "val_00.mp4" in python_with(sites, *predict).stdout
    assert "from the plugin my-plugin, which is not installed" in python_with(sites[:1], *predict).stderr
    listed = [line.split()[:2] for line in python_with(sites, "-m", "vidtoolbox", "list").stdout.splitlines()]
    assert ["BoundaryHead", "vidtoolbox-boundary"] in listed
    assert ["charades_tiny", "vidtoolbox-charades"] in listed


def test_a_broken_plugin_breaks_nothing_else_and_a_clash_names_both_packages(tmp_path, segments_table):
    twin = "from vidtoolbox.registry import FORMATS\nfrom vidtoolbox.annotations.benchmarks.kth import KTH\n"
    twin += "@FORMATS.register_module()\nclass Twin(KTH): pass\n"
    for name, code in (("broken", "import no_such_module"), ("first", twin), ("second", twin)):
        fake_package(tmp_path, name, code)
    result = python_with([tmp_path], "-m", "vidtoolbox", "list", "formats")
    assert result.returncode == 0
    assert "The plugin broken failed to import" in result.stderr
    result = python_with([tmp_path], "-m", "vidtoolbox", "check", segments_table, "--format", "Twin")
    assert "Error: Both first and second register" in result.stderr
    assert python_with([tmp_path], "-m", "vidtoolbox", "check", segments_table).stderr == ""


SINGLE_FILE = """
from dataclasses import replace
from vidtoolbox.data import Transform
from vidtoolbox.models import ClassificationHead
from vidtoolbox.registry import MODELS, READERS, TRANSFORMS
from vidtoolbox.video import PyAVReader

@TRANSFORMS.register_module()
class Invert(Transform):
    def __call__(self, clip, rng):
        return replace(clip, frames=255 - clip.frames)

@READERS.register_module("mine")
class MyReader(PyAVReader): pass

@MODELS.register_module()
class MyHead(ClassificationHead): pass
"""


@pytest.mark.parametrize(("start_method", "by_flag"), [("spawn", True), ("fork", False), ("spawn", False)])
def test_a_single_file_works_in_workers_and_a_model_never_imports_it(tmp_path, clips, start_method, by_flag):
    (tmp_path / "parts.py").write_text(SINGLE_FILE)
    (tmp_path / "mine.py").write_text(
        '_base_ = "vidtoolbox::tdn_tiny"\nmodel = dict(reader="mine", heads=dict(action=dict(type="MyHead")))\n'
        f"train_dataloader = dict(num_workers=1, start_method={start_method!r}, "
        'dataset=dict(pipeline=[dict(type="Invert")]))\n'
        + ("" if by_flag else 'custom_imports = dict(imports=["parts"])')
    )
    flag = ["--plugin", tmp_path / "parts.py"]
    train = [
        "train",
        tmp_path / "mine.py",
        "--data",
        clips,
        "--work-dir",
        tmp_path,
        *(flag if by_flag or start_method == "fork" else []),
    ]
    result = run_python("-m", "vidtoolbox", *train, *as_options(QUICK))
    assert result.returncode == 0, result.stderr
    script = f"""
import vidtoolbox
try:
    vidtoolbox.load(".")
except vidtoolbox.VidtoolboxError as error:
    print(error)
print(len(vidtoolbox.load(".", plugins=["parts.py"]).predict({str(clips / "val/rise/rise_00.mp4")!r})))
"""
    refusal, count = run_python("-c", script, cwd=tmp_path).stdout.splitlines()
    assert "--plugin parts.py" in refusal
    assert count == "4"
