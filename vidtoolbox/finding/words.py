"""Words as vectors that can be compared with a SigLIP model's features of frames."""

import hashlib
import json
import re
from collections.abc import Sequence

import numpy as np
import torch

from vidtoolbox.errors import require
from vidtoolbox.models.backbones.pretrained import networks
from vidtoolbox.models.backbones.pretrained.description import essentials
from vidtoolbox.runtime.hub import Repository
from vidtoolbox.video.cache import ArrayCache

TEXT_MODEL = "google/siglip2-base-patch16-224"

_WORDINGS = (
    "{}",
    "a video of {}.",
    "a person doing {}.",
    "a photo of a person doing {}.",
    "a video of a person doing {}.",
)


def as_words(name: str) -> str:
    """ "JumpRope" and "jump_rope" are "jump rope". The model was trained on lower case."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().split())


def word_vectors(texts: Sequence[str], name: str = TEXT_MODEL, revision: str | None = None) -> np.ndarray:
    """(texts, channels) unit vectors, each the mean over several wordings. They are kept in the cache."""
    for text in texts:
        require(any(character.isalnum() for character in text), f"{text!r} has no words.")
    repository, cache = Repository(name, revision), ArrayCache("words")
    require(
        repository.config().get("model_type") == "siglip",
        f"{name} cannot match words to frames here. That takes a SigLIP model of a fixed size, such as {TEXT_MODEL}.",
    )
    sentences = [wording.format(as_words(text)) for text in texts for wording in _WORDINGS]
    key = hashlib.sha256(json.dumps([repository.sha256(), sentences]).encode()).hexdigest()
    if (kept := cache.load(key)) is not None:
        return np.array(kept)
    vectors = unit(unit(_encoded(sentences, repository)).reshape(len(texts), len(_WORDINGS), -1).mean(axis=1))
    cache.store(key, vectors, vectors.shape, np.float32)
    return vectors


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _encoded(sentences: Sequence[str], repository: Repository) -> np.ndarray:
    from tokenizers import Tokenizer

    config = essentials(repository.config().get("text_config") or {})
    config.pop("model_type", None)
    tokenizer, length = (
        Tokenizer.from_file(str(repository.file("tokenizer.json"))),
        config.get("max_position_embeddings", 64),
    )
    padding = json.loads(repository.file("tokenizer_config.json").read_bytes())["pad_token"]
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(padding))  # it reads the very last place
    tower = networks.text_tower(config, repository.verified_weight_files(repository.sha256()))
    with torch.inference_mode():
        return tower(torch.tensor([own.ids for own in tokenizer.encode_batch(sentences)])).pooler_output.float().numpy()
