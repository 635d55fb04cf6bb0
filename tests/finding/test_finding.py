import json

import numpy as np
import pytest
import torch
import transformers
from torch.nn.functional import normalize

import vidtoolbox
from vidtoolbox.finding import words
from vidtoolbox.finding.stretches import best_stretches, window_means
from vidtoolbox.video import PyAVReader
from vidtoolbox.video.writing import write_video


@pytest.mark.parametrize("seed", range(20))
def test_results_come_best_first_and_never_overlap(seed):
    rng, length = np.random.default_rng(seed), 1 + seed % 4
    steps = [rng.random((rng.integers(1, 40), 2)) for _ in range(3)]
    is_free = [rng.random(len(own)) < 0.9 for own in steps]
    found = list(best_stretches([window_means(own, length) for own in steps], is_free, most_steps=seed % 2 * 9))
    assert [own.score for own in found] == sorted((own.score for own in found), reverse=True)
    for own in found:
        assert is_free[own.video][own.first : own.stop].all()
        is_free[own.video][own.first : own.stop] = False
    assert not any((window_means(free * 1.0, length) == 1).any() for free in is_free)


def test_a_result_grows_over_the_whole_action():
    scores = np.array([0.1] * 10 + [0.7, 0.8, 0.9, 0.8] + [0.1] * 10)[:, None]
    assert next(best_stretches([scores], [np.ones(24, bool)], 30))[2:4] == (10, 14)


def test_word_vectors_are_those_of_transformers(siglip):
    sentences = [wording.format("slide left") for wording in words._WORDINGS]
    tokens = transformers.AutoTokenizer.from_pretrained(siglip)(sentences, padding="max_length", max_length=12)
    vectors = transformers.AutoModel.from_pretrained(siglip).text_model(torch.tensor(tokens["input_ids"])).pooler_output
    expected = normalize(normalize(vectors).mean(dim=0), dim=0).detach().numpy()
    assert words.word_vectors(["SlideLeft", "slide_left"], siglip) == pytest.approx(np.stack([expected] * 2), abs=1e-5)


def test_a_classifier_from_words_works_like_any_other(cli, siglip, clips, tmp_path):
    model = tmp_path / "words.safetensors"
    labels = "Rise", "fall", "slide left", "slide right=right"
    assert cli("from-text", *labels, "--out", model, "--backbone", siglip).status == 0
    values = json.loads(cli("test", model, "--data", clips, "--json").out)
    assert (values["videos"], values["trained_on"], list(values["per_class"])[2]) == (4, 0, "slide left")
    vectors = vidtoolbox.load(model).model.heads["words"].linear.weight.detach().numpy()
    assert vectors[3] == pytest.approx(100 * words.word_vectors(["right"], siglip)[0], abs=1e-3)
    assert "two or more" in cli("from-text", "rise", "--out", tmp_path / "one", "--backbone", siglip).err


@pytest.fixture
def scenes(tmp_path):
    """Two videos of six scenes of 2 s. The first scene of one comes again as the fifth of the other."""
    pictures = np.random.default_rng(0).integers(0, 256, (12, 4, 4, 3), dtype=np.uint8).repeat(16, 1).repeat(16, 2)
    pictures[10] = pictures[0]
    for name, own in (("one.mp4", pictures[:6]), ("two.mp4", pictures[6:])):
        write_video(tmp_path / "videos" / name, own.repeat(10, axis=0), np.arange(61) / 5)
    return tmp_path / "videos"


def test_an_example_finds_its_like_and_a_second_search_decodes_nothing(cli, siglip, scenes, monkeypatch):
    (scenes / "bad.mp4").write_text("not a video")
    command = "search", scenes, "--like", f"{scenes}/one.mp4@0-0:02", "--backbone", siglip, "--json", "--label", "x"
    first = cli(*command)
    found = json.loads(first.out)
    best = found["results"]["two.mp4"][0]
    assert (first.status, list(found["failed_videos"]), best["segment"], best["label"]) == (
        1,
        ["bad.mp4"],
        [8, 10],
        "x",
    )
    assert [0, 2] not in [entry["segment"] for entry in found["results"]["one.mp4"]]
    monkeypatch.setattr(PyAVReader, "decode_sized", None)
    assert cli(*command).out == first.out


def test_words_find_stretches_in_all_videos(cli, siglip, scenes, tmp_path):
    results = vidtoolbox.search(sorted(scenes.iterdir()), ["rise", "fall"], top=3, backbones=[siglip])
    assert sum(len(result.found) for result in results) == 3
    cli("search", scenes, "--text", "rise", "--top", 2, "--backbone", siglip, "--out", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().count(",rise,") == 2


@pytest.mark.parametrize(
    ("example", "message"), [("one.mp4@5-2", "end after"), ("one.mp4@50-52", "after its end"), ("no.mp4", "no such")]
)
def test_a_wrong_example_is_named(cli, siglip, scenes, example, message):
    assert message in cli("search", scenes, "--like", scenes / example, "--backbone", siglip).err
