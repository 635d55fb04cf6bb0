import os
from types import SimpleNamespace

# Test processes share the cores, and the models here are too small to gain from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import pytest
from helpers import QUICK

import vidtoolbox
from vidtoolbox.cli import main
from vidtoolbox.demo.footage import make_clips, make_long_videos


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["VIDTOOLBOX_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(params=["numpy", "cupy"])
def xp(request):
    if request.param == "numpy":
        return np
    cupy = pytest.importorskip("cupy", reason="needs CuPy")
    if not cupy.cuda.is_available():
        pytest.skip("needs a GPU")
    return cupy


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.device(request.param)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    return make_clips(tmp_path_factory.mktemp("clips"), train=3, val=1)


@pytest.fixture(scope="session")
def segments_table(tmp_path_factory):
    return make_long_videos(tmp_path_factory.mktemp("long"), train=3, val=2, actions=2)


@pytest.fixture(scope="session")
def classifier(tmp_path_factory, clips):
    folder = tmp_path_factory.mktemp("classifier")
    vidtoolbox.train("tdn_tiny", clips, folder, QUICK)
    return folder / "model.safetensors"


@pytest.fixture(scope="session")
def detector(tmp_path_factory, segments_table):
    folder = tmp_path_factory.mktemp("detector")
    vidtoolbox.train("c3d_tiny", segments_table, folder, {"train_cfg.max_iters": 30})
    return folder / "model.safetensors"
