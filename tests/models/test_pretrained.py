"""Backbones by name, on tiny random models. transformers, called directly, is the oracle."""

import copy
import hashlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import pytest
import safetensors.torch
import torch
import transformers

import vidtoolbox
from vidtoolbox import testing
from vidtoolbox.errors import ConfigError, WeightsError
from vidtoolbox.inference.export import export_onnx
from vidtoolbox.inference.model_file import read_model_file, restore_model, save_model
from vidtoolbox.models import C3D, build_model, fast
from vidtoolbox.models.backbones import Pretrained, WeightsUnavailableError
from vidtoolbox.models.backbones.pretrained import attention, networks, weights
from vidtoolbox.models.weights import load_exactly

NAME, COMMIT = "someone/tiny", "c0ffee00" * 5
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
IMAGE = {**SIZES, "intermediate_size": 48, "image_size": 32, "patch_size": 8}
VIDEO = {**IMAGE, "num_frames": 4}
TEXT = {**SIZES, "intermediate_size": 48, "vocab_size": 9, "bos_token_id": 0, "eos_token_id": 1}
JEPA = {**SIZES, "crop_size": 32, "patch_size": 8, "frames_per_clip": 4, "num_pooler_layers": 1}
JEPA |= {"pred_hidden_size": 24, "pred_num_hidden_layers": 1, "pred_num_attention_heads": 2}


def towers(vision):
    return {"vision_config": vision, "text_config": TEXT}


def over_frames(describe):
    return lambda model, clips: describe(model, clips.flatten(0, 1)).unflatten(0, clips.shape[:2]).mean(dim=1)


def classifier_input(model, clips):
    model.classifier = torch.nn.Identity()
    return model(clips).logits


def token_mean(model, clips):
    return model(clips).last_hidden_state.mean(dim=1)


def flexible_siglip(model, frames):
    patches = torch.stack(
        [
            frames[:, :, y : y + 8, x : x + 8].permute(0, 2, 3, 1).flatten(1)
            for y in (0, 8, 16, 24)
            for x in (0, 8, 16, 24)
        ],
        dim=1,
    )
    return model.vision_model(patches, torch.ones(len(frames), 16), torch.tensor([[4, 4]] * len(frames))).pooler_output


vision_tower = over_frames(lambda model, frames: model.vision_model(frames).pooler_output)

FAMILIES = {  # the class that is saved, its config, and how to get the features from it
    "vjepa2": ("VJEPA2ForVideoClassification", JEPA, classifier_input),
    "vjepa2_plain": ("VJEPA2Model", JEPA, token_mean),
    "xclip": ("XCLIPModel", towers({**VIDEO, "mit_num_hidden_layers": 0}) | {"prompt_layers": 0}, vision_tower),
    "clip": ("CLIPModel", towers(IMAGE), vision_tower),
    "clip_vision": ("CLIPVisionModel", IMAGE, over_frames(lambda model, frames: model(frames).pooler_output)),
    "siglip": ("SiglipModel", towers(IMAGE), vision_tower),
    "siglip2": ("Siglip2Model", towers({**IMAGE, "num_patches": 16}), over_frames(flexible_siglip)),
    "dinov2": ("Dinov2Model", IMAGE, over_frames(lambda model, frames: model(frames).pooler_output)),
    "vit": ("ViTForImageClassification", IMAGE, over_frames(classifier_input)),
    "videomae": ("VideoMAEForVideoClassification", VIDEO, classifier_input),
    "videomae_plain": ("VideoMAEModel", {**VIDEO, "use_mean_pooling": False}, token_mean),
    "timesformer": ("TimesformerForVideoClassification", VIDEO, classifier_input),
    "vivit": ("VivitForVideoClassification", {**VIDEO, "tubelet_size": [2, 8, 8]}, classifier_input),
}


def save_tiny(family, folder, seed=0, **saving):
    class_name, config, _ = FAMILIES[family]
    model_class = getattr(transformers, class_name)
    torch.manual_seed(seed)
    model = model_class(model_class.config_class(**copy.deepcopy(config))).eval()
    with torch.no_grad():
        for parameter in model.parameters():  # so that no bias is zero, and attention is far from even
            parameter.add_(0.15 * torch.randn_like(parameter))
    model.save_pretrained(folder, **saving)
    return model


def clips_for(backbone, count=2):
    shape = (count, backbone.layout.frames, backbone.family.side, backbone.family.side, 3)
    frames = torch.randint(0, 256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(1))
    return backbone.normalize(frames)


def features(backbone):
    return backbone.eval()(clips_for(backbone))["features"]


@pytest.fixture(autouse=True)
def hub_cache(tmp_path, monkeypatch):
    """An empty cache, no network, and a process that has loaded nothing yet."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(weights, "_shared", {})
    return tmp_path / "hub"


@pytest.fixture
def folder(tmp_path):
    save_tiny("vjepa2", tmp_path / "private_folder")
    processor = {"image_mean": [0.2, 0.4, 0.6], "image_std": [0.1, 0.2, 0.4], "crop_size": {"height": 32, "width": 32}}
    (tmp_path / "private_folder/video_preprocessor_config.json").write_text(json.dumps(processor))
    return tmp_path / "private_folder"


@pytest.fixture
def blob(folder, hub_cache):
    """Puts `folder` into the hub's cache as NAME, and gives the file of its weights."""
    root = hub_cache / f"models--{NAME.replace('/', '--')}"
    for part in ("blobs", "refs", f"snapshots/{COMMIT}"):
        (root / part).mkdir(parents=True)
    (root / "refs/main").write_text(COMMIT)
    for path in folder.iterdir():
        stored = shutil.copy(path, root / "blobs" / hashlib.sha256(path.read_bytes()).hexdigest())
        (root / "snapshots" / COMMIT / path.name).symlink_to(stored)
    return (root / "snapshots" / COMMIT / "model.safetensors").resolve()


@pytest.fixture
def reads(monkeypatch):
    """One entry for each time that weights are read."""
    calls, read_weights = [], networks.read_weights
    monkeypatch.setattr(networks, "read_weights", lambda *args: calls.append(args) or read_weights(*args))
    return calls


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_gives_what_transformers_gives(family, tmp_path, capfd):
    model = save_tiny(family, tmp_path)
    capfd.readouterr()
    settings = {"name": str(tmp_path), "frames": 4, "precision": "float32"}
    frozen = Pretrained(**settings)
    actual = features(frozen)
    assert capfd.readouterr() == ("", "")
    expected = FAMILIES[family][2](model, clips_for(frozen).transpose(1, 2))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
    for fine_tune in (0, 1, "all"):
        tuned = {**settings, "fine_tune": fine_tune}
        torch.testing.assert_close(features(Pretrained(**tuned)), expected, atol=1e-4, rtol=1e-4)
        halved = features(Pretrained(**tuned | {"precision": "bfloat16"}))
        assert halved.dtype == torch.float32
        assert 1e-4 < (halved - expected).norm() / expected.norm() < 0.05
        if fine_tune:
            testing.check_backbone({"type": "Pretrained", **tuned})
    reopened = Pretrained(**settings | Pretrained.pinned(settings) | {"pretrained": None})
    load_exactly(reopened, frozen.state_dict(), "the state")
    assert torch.equal(features(reopened), actual)


def test_vjepa2_takes_its_grid_from_the_crop_size(folder):
    backbone = Pretrained(str(folder), frames=6, crop_size=24, precision="float32")
    model = transformers.VJEPA2ForVideoClassification.from_pretrained(folder, crop_size=24)
    clips = clips_for(backbone)
    tokens = model.vjepa2(clips.transpose(1, 2), skip_predictor=True).last_hidden_state
    expected = {"features": model.pooler(tokens), "token_mean": tokens.mean(dim=1)}
    torch.testing.assert_close(backbone(clips), expected, atol=1e-4, rtol=1e-4)


def test_image_models_give_each_frame_at_any_size(tmp_path):
    model = save_tiny("siglip", tmp_path)
    backbone = Pretrained(str(tmp_path), frames=3, crop_size=16, precision="float32")
    clips = clips_for(backbone)
    expected = model.vision_model(clips[:, :, 2], interpolate_pos_encoding=True).pooler_output
    torch.testing.assert_close(backbone(clips)["segments"][:, :, 2], expected, atol=1e-4, rtol=1e-4)


def test_it_brings_its_own_preprocessing(folder):
    backbone = Pretrained(str(folder))
    assert backbone.layout.frames == 4
    assert (backbone.pixel_mean.tolist(), backbone.pixel_std.tolist()) == ([51, 102, 153], [25.5, 51, 102])
    assert Pretrained.default_preprocessing({"name": str(folder)}) == {"resize": (32, 32), "crop": 32}
    assert Pretrained.default_preprocessing({"name": str(folder), "crop_size": 16}) == {"resize": (16, 16), "crop": 16}


def test_building_needs_neither_transformers_nor_the_weights(blob, hub_cache):
    blob.write_bytes(b"never read")
    script = (
        f"import os, sys; os.environ.update(HF_HUB_CACHE={str(hub_cache)!r}, HF_HUB_OFFLINE='1')\n"
        "from vidtoolbox.models.backbones import Pretrained\n"
        f"settings = {{'name': {NAME!r}}}\n"
        "backbone = Pretrained(**settings | Pretrained.pinned(settings))\n"
        "backbone.init_weights(), backbone.identity(), backbone.state_dict(), backbone.to('cpu')\n"
        "assert 'transformers' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_weights_load_once_for_all_instances_and_threads(blob, reads):
    backbones = [Pretrained(NAME) for _ in range(3)]
    backbones += [copy.copy(backbones[0]), copy.deepcopy(backbones[0]), fast.for_inference(backbones[0])]
    assert not reads
    random_state = torch.get_rng_state()
    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(features, backbones)
    assert len(reads) == 1
    assert all(torch.equal(first, other) for other in others)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_cached_model_never_asks_the_hub(blob, monkeypatch):
    for function in ("hf_hub_download", "get_hf_file_metadata"):
        monkeypatch.setattr(huggingface_hub, function, lambda *args, **kwargs: pytest.fail("It asked the hub."))
    pins = Pretrained.pinned({"name": NAME})
    assert (pins["revision"], pins["sha256"]) == (COMMIT, blob.name)
    assert Pretrained.download_bytes({"name": NAME, **pins}) == 0
    features(Pretrained(NAME, **pins))


def test_frozen_public_weights_are_not_part_of_the_model(blob):
    backbone = Pretrained(NAME)
    features(backbone)
    assert list(backbone.state_dict()) == ["pixel_mean", "pixel_std"]
    assert not list(backbone.parameters())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_only_the_last_blocks_learn(blob, precision):
    frozen, tuned = Pretrained(NAME, precision=precision), Pretrained(NAME, fine_tune=1, precision=precision)
    with torch.inference_mode():  # as when validation comes first
        before, identity = features(frozen), tuned.identity()
        features(tuned)
    last = ("vjepa2.encoder.layer.1.", "vjepa2.encoder.layernorm.", "pooler.")
    expected = [value for key, value in safetensors.torch.load_file(blob).items() if key.startswith(last)]
    assert sorted(p.sum().item() for p in tuned.parameters()) == sorted(value.sum().item() for value in expected)
    assert len(tuned.state_dict()) == len(expected) + 2
    features(tuned).square().mean().backward()
    torch.optim.SGD(tuned.parameters(), lr=1).step()
    assert not torch.allclose(features(tuned), before, atol=0.1)
    assert torch.equal(features(frozen), before)
    assert tuned.identity() != identity


def saved_recognizer(backbone_settings, path):
    """Pins, changes the trained weights and saves, as training does."""
    backbone = {"type": "Pretrained", **backbone_settings, **Pretrained.pinned(backbone_settings)}
    settings = {
        "type": "Recognizer",
        "backbone": backbone,
        "preprocessing": Pretrained.default_preprocessing(backbone),
        "heads": {"classification": {"type": "ClassificationHead"}},
    }
    model = build_model(settings, ["a", "b"])
    model.init_weights()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.01)
    save_model(path, model, {"model": settings})
    return model


def open_model(path, **backbone_changes):
    card, state, _ = read_model_file(path)
    card.config["model"]["backbone"] |= backbone_changes
    return restore_model(card, state, card.config["model"], path)


@pytest.mark.parametrize("fine_tune", [0, 1, "all"])
@pytest.mark.parametrize("source", ["embedded", "folder"])
def test_an_embedding_model_opens_with_no_cache(source, fine_tune, blob, folder, hub_cache, tmp_path):
    settings = {"name": NAME, "embed": True} if source == "embedded" else {"name": str(folder)}
    path = tmp_path / "model.safetensors"
    model = saved_recognizer({**settings, "fine_tune": fine_tune}, path)
    expected, state = features(model.backbone), model.state_dict()
    shutil.rmtree(hub_cache), shutil.rmtree(folder), weights._shared.clear()
    opened = open_model(path)
    assert torch.equal(features(opened.backbone), expected)
    assert opened.backbone.identity() == model.backbone.identity()
    torch.testing.assert_close(opened.state_dict(), state, atol=0, rtol=0)
    assert folder.name.encode() not in path.read_bytes()
    assert not any("predictor" in key for key in opened.state_dict())


@pytest.mark.parametrize("fine_tune", [0, 1])
def test_other_models_name_their_weights(fine_tune, blob, folder, hub_cache, tmp_path):
    path = tmp_path / "model.safetensors"
    expected = features(saved_recognizer({"name": NAME, "fine_tune": fine_tune}, path).backbone)
    assert torch.equal(features(open_model(path).backbone), expected)
    restarted = Pretrained(NAME, fine_tune=fine_tune, pretrained=str(path))
    restarted.init_weights()
    assert torch.equal(features(restarted), expected)
    shutil.rmtree(hub_cache), weights._shared.clear()
    opened = open_model(path)
    with pytest.raises(WeightsUnavailableError, match=COMMIT):
        features(opened.backbone)
    assert torch.equal(features(open_model(path, name=str(folder)).backbone), expected)  # as the message advises


def test_identity_follows_the_outputs(blob, folder, tmp_path, reads):
    def identity(**settings):
        return json.dumps(Pretrained(**{"name": NAME, "precision": "float32", **settings}).identity())

    save_tiny("vjepa2", shutil.copytree(folder, tmp_path / "other"), seed=1)
    alike = [{}, {"embed": True}, Pretrained.pinned({"name": NAME}), {"name": str(folder)}]
    unlike = [{}, {"frames": 2}, {"crop_size": 16}, {"brighten": True}, {"precision": "bfloat16"}]
    unlike.append({"name": str(tmp_path / "other")})
    assert len({identity(**settings) for settings in alike}) == 1
    assert len({identity(**settings) for settings in unlike}) == len(unlike)
    assert not reads


def test_other_backbones_are_identified_by_their_state():
    backbone = C3D(widths=(2,) * 5, fc_width=2, crop_size=16)
    twin = copy.deepcopy(backbone)
    assert twin.identity() == backbone.identity()
    twin.fc7.bias.data += 1
    assert twin.identity() != backbone.identity()


def test_other_weights_than_the_pinned_are_refused(blob):
    with pytest.raises(WeightsError, match=f"have the sha256 {blob.name}, where 0+ is expected"):
        features(Pretrained(NAME, sha256="0" * 64))
    blob.write_bytes(blob.read_bytes()[:-4] + b"oops")
    with pytest.raises(WeightsError, match="damaged"):
        features(Pretrained(NAME))


def test_a_file_is_hashed_once(blob, monkeypatch):
    features(Pretrained(NAME))
    weights._shared.clear()
    opened, original = [], type(blob).open
    monkeypatch.setattr(
        type(blob), "open", lambda path, *a, **k: opened.append(path.resolve()) or original(path, *a, **k)
    )
    features(Pretrained(NAME))
    assert opened and blob not in opened


def test_shards_are_read_and_pinned(folder, tmp_path):
    save_tiny("vjepa2", tmp_path / "shards", max_shard_size="100KB")
    shutil.copy(folder / "video_preprocessor_config.json", tmp_path / "shards")
    settings = {"name": str(tmp_path / "shards")}
    pins = Pretrained.pinned(settings)
    assert torch.equal(features(Pretrained(**pins)), features(Pretrained(str(folder))))
    last = max((tmp_path / "shards").glob("model-*"))
    last.write_bytes(last.read_bytes()[:-4] + b"oops")
    assert Pretrained.pinned(settings)["sha256"] != pins["sha256"]


def test_offline_the_error_tells_of_local_folders():
    with pytest.raises(WeightsUnavailableError, match=r"could not be fetched.*--local-dir.*give its path"):
        Pretrained(NAME)
    assert Pretrained.download_bytes({"name": NAME}) == 0


def test_download_bytes_counts_what_the_cache_lacks(blob, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url, timeout: SimpleNamespace(size=123))
    assert Pretrained.download_bytes({"name": NAME}) == 0
    blob.unlink()
    assert Pretrained.download_bytes({"name": NAME}) == 123


def test_faulty_folders_are_explained(folder):
    with pytest.raises(WeightsError, match="neither a folder nor a name"):
        Pretrained(str(folder / "absent"))
    state = safetensors.torch.load_file(folder / "model.safetensors")
    del state["pooler.query_tokens"]
    safetensors.torch.save_file(state, folder / "partial")
    (folder / "partial").replace(folder / "model.safetensors")
    with pytest.raises(WeightsError, match=r"1 are missing.*query_tokens"):
        features(Pretrained(str(folder)))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(WeightsError, match=r"has no model\.safetensors"):
        features(Pretrained(str(folder)))
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ConfigError, match=r"'bert'.*vjepa2, xclip"):
        Pretrained(str(folder))


def test_a_config_brings_no_code_and_no_paths(folder):
    config = json.loads((folder / "config.json").read_text())
    config |= {"auto_map": {"AutoModel": "marked.Model"}, "attn_implementation": "marked", "_name_or_path": "marked"}
    (folder / "config.json").write_text(json.dumps(config))
    description = Pretrained.pinned({"name": str(folder)})["description"]
    assert "marked" not in json.dumps(description)
    assert "marked" not in json.dumps(Pretrained(description={**description, "config": config}).family.config)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": None}, "needs a name"),
        ({"fine_tune": 3}, "from 0 to 2"),
        ({"fine_tune": True}, "from 0 to 2"),
        ({"precision": "float16"}, "precision must be"),
        ({"frames": 3}, "2 at a time"),
        ({"frames": 0}, "whole number"),
        ({"crop_size": 20}, "multiple of the 8 px"),
    ],
)
def test_bad_settings_are_refused(folder, settings, message):
    with pytest.raises(ConfigError, match=message):
        Pretrained(**{"name": str(folder), **settings})


def test_brightening_gives_dark_clips_their_contrast_with_no_jump(folder):
    backbone = Pretrained(str(folder), brighten=True)

    def brightened(clips):
        return backbone.normalize(clips).permute(0, 2, 3, 4, 1) * backbone.pixel_std + backbone.pixel_mean

    scene = torch.linspace(0, 1, 200).view(1, 2, 10, 10, 1).expand(-1, -1, -1, -1, 3)
    whites = torch.arange(20.0, 256).view(-1, 1, 1, 1, 1)
    clips = 4 + scene * (whites - 4)
    after, means = brightened(clips), clips.mean(dim=(1, 2, 3, 4))
    torch.testing.assert_close(after[means < 38], (255 * scene).expand_as(after[means < 38]), atol=0.01, rtol=0)
    torch.testing.assert_close(after[means > 51], clips[means > 51])
    assert after.diff(dim=0).abs().max() < 10  # a plain threshold would jump by 150

    lamp = torch.full((1, 2, 20, 20, 3), 4.0)
    lamp[:, :, :10], lamp[:, :, 0, 0] = 24, 255
    assert brightened(lamp)[0, 0, [5, 15], 5, 0].tolist() == pytest.approx([255, 0], abs=0.01)
    assert brightened(torch.zeros(1, 2, 4, 4, 3)).abs().max() < 0.01


@pytest.mark.slow
def test_float32_exports_to_onnx(blob, tmp_path):
    pytest.importorskip("onnxscript")
    saved_recognizer({"name": NAME, "precision": "float32", "brighten": True}, tmp_path / "model.safetensors")
    difference = export_onnx(vidtoolbox.load(tmp_path, "cpu"), tmp_path / "model.onnx")
    assert difference < 1e-4


def test_attention_in_bfloat16_is_torch_s_in_any_number_of_groups(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    monkeypatch.setattr(attention, "_SCORES_AT_ONCE", 4 * 5 * 9)
    torch.manual_seed(0)
    query, key, value = (torch.randn(3, 2, tokens, 8) for tokens in (5, 9, 9))
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=0.5).transpose(1, 2)
    actual, _ = attention._attention(None, query.bfloat16(), key.bfloat16(), value.bfloat16(), None, scaling=0.5)
    assert torch.allclose(actual.float(), expected, atol=0.03)
