import logging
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


def pytest_collection_finish():
    """pytest listens to every logger that does not propagate. With a listener here, torch records each traced step."""
    logging.getLogger("torch.__trace").propagate = True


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


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    """A tiny one with random weights, in place of the pretrained models."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 48}
    words = "<pad> <unk> a of video photo person doing . rise fall slide left right".split()
    folder = tmp_path_factory.mktemp("siglip")
    text = {**sizes, "vocab_size": len(words), "max_position_embeddings": 12, "bos_token_id": 0, "eos_token_id": 0}
    torch.manual_seed(0)
    config = transformers.SiglipConfig(text_config=text, vision_config={**sizes, "image_size": 32, "patch_size": 8})
    transformers.SiglipModel(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    return str(folder)
