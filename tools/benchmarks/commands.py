"""Every command and the Python API as a user meets them: a new process each, start-up included."""

import json
import os
import shutil
import sys
from pathlib import Path

import inputs
from measuring import candidates, print_markdown, run

import vidtoolbox
from vidtoolbox.demo.footage import make_clips


def _command(*arguments: object) -> tuple[float, float]:
    return run(sys.executable, "-m", "vidtoolbox", *arguments)[:2]


def _scoring_files(folder: Path, videos: int) -> tuple[Path, Path]:
    """Five truths and a hundred detections for each video."""
    truth, found = folder / f"truth_{videos}.csv", folder / f"found_{videos}.json"
    rows = (
        f"v{n % videos},{start:.2f},{end:.2f},c{n % 7}\n" for n, (start, end, _) in enumerate(candidates(5 * videos))
    )
    truth.write_text("video,start,end,label\n" + "".join(rows))
    entries = [
        {"label": f"c{n % 7}", "score": row[2], "segment": row[:2]}
        for n, row in enumerate(candidates(100 * videos).round(3).tolist())
    ]
    found.write_text(json.dumps({"results": {f"v{video}": entries[video::videos] for video in range(videos)}}))
    return truth, found


def time_commands(folder: Path) -> None:
    os.environ["VIDTOOLBOX_CACHE"] = str(folder / "cache")
    for leftover in ("cache", "out"):
        shutil.rmtree(folder / leftover, ignore_errors=True)
    out, tiny = folder / "out", inputs.model(folder, "tdn_tiny")
    jobs: dict[str, list[object]] = {
        "`--help`": ["--help"],
        "`list`": ["list"],
        "`new-plugin`": ["new-plugin", out / "timed_plugin"],
    }
    for count in (10, 10_000):
        data = inputs.class_folders(folder, count)
        short = ["--work-dir", out / f"run_{count}", "--cfg-options", "train_cfg.max_iters=10", "data.val_share=0.01"]
        jobs |= {
            f"`eval`, {count:,} videos with 100 detections each": ["eval", *_scoring_files(folder, count)],
            f"`check`, {count:,} videos": ["check", data],
            f"`train tdn_tiny`, 10 steps, {count:,} videos": ["train", "tdn_tiny", "--data", data, *short],
            f"`predict`, tdn_tiny, {count:,} videos": ["predict", tiny, data, "--out", out / f"{count}.csv"],
        }
    ten = ["--data", inputs.class_folders(folder, 10), "--subset", "all"]
    forty = make_clips(out / "clips", train=10, val=1)
    jobs |= {
        "`test`, tdn_tiny, 10 videos": ["test", tiny, *ten],
        "`report`, tdn_tiny, 10 videos": ["report", tiny, *ten, "--out", out / "report.html"],
        "`export`, tdn_tiny": ["export", tiny, "--out", out / "tiny.onnx"],
        "`browse`, tdn_tiny, 10 videos": ["browse", "tdn_tiny", *ten[:2], "--out", out / "samples.html"],
        "`cross-validate`, tdn_tiny, 5 folds of 10 steps, 40 videos": [
            *("cross-validate", "tdn_tiny", "--data", forty, "--work-dir", out / "folds"),
            *("--cfg-options", "train_cfg.max_iters=10"),
        ],
        "`convert`, C3D": ["convert", "c3d_ucf101", _c3d_checkpoint(folder), "--out", out / "c3d.safetensors"],
    }
    sizes = {
        "tdn": [(240, 1), (1080, 10), (2160, 2)],
        "windows": [(240, 1), (1080, 10)],
        "detect": [(240, 1), (1080, 60), (2160, 2)],
        "spot": [(240, 1), (1080, 60)],
        "segment": [(240, 1), (1080, 60)],
    }
    for name, videos in sizes.items():
        for height, length in videos:
            job: list[object] = ["predict", inputs.model(folder, name), inputs.video(folder, height, length)]
            jobs[f"`predict`, {inputs.MODELS[name][0]}, {length} s of {height}p"] = job
    jobs |= _further_jobs(folder, out)
    rows = [(title, _command(*arguments)[0]) for title, arguments in jobs.items()]
    long, brief = str(inputs.video(folder, 240, 7200)), str(inputs.video(folder, 1080, 10))
    detector = str(inputs.model(folder, "detect"))
    for title, code in {
        "`open_video` and three far frames, 2 h of 240p": f"vidtoolbox.open_video({long!r}).read([9, 100000, -1])",
        "`load` and `predict`, detect, 10 s of 1080p": f"vidtoolbox.load({detector!r}).predict({brief!r})",
        "The same from its frames, as an array": (
            f"vidtoolbox.load({detector!r}).predict(vidtoolbox.open_video({brief!r}).read(range(300)), fps=30)"
        ),
    }.items():
        rows.append((title, run(sys.executable, "-c", f"import vidtoolbox; {code}")[0]))
    print_markdown(["Command", "Seconds"], rows)


def _further_jobs(folder: Path, out: Path) -> dict[str, list[object]]:
    """Exports, live video and the pretrained models, each on a small input and a larger one."""
    detector, exported, words = inputs.model(folder, "detect"), out / "detect.onnx", out / "words.safetensors"
    jobs: dict[str, list[object]] = {
        "`export`, detect": ["export", detector, "--out", exported],
        "`from-text`": ["from-text", "walking", "running", "--out", words],
    }
    for height, length in ((240, 1), (720, 20)):
        video, size = inputs.video(folder, height, length), f"{length} s of {height}p"
        jobs |= {
            f"`predict`, detect as ONNX, {size}": ["predict", exported, video],
            f"`watch`, detect, {size}": ["watch", detector, video],
            f"`predict`, a model from words, {size}": ["predict", words, video],
            f"`search --text`, {size}": ["search", video, "--text", "a red ball"],
            f"`search --like`, {size}": ["search", video, "--like", f"{video}@0-1"],
            f"`features`, V-JEPA 2, {size}": ["features", "classify", video, "--stream", "vjepa", "--out", out / size],
        }
    return jobs


def _c3d_checkpoint(folder: Path) -> Path:
    import torch

    state = vidtoolbox.load(inputs.model(folder, "windows"), "cpu").model.backbone.state_dict()
    theirs = {
        key.removeprefix("layers.").replace(".conv.", "."): value for key, value in state.items() if "pixel" not in key
    }
    torch.save(theirs | {"fc8.weight": torch.zeros(487, 4096), "fc8.bias": torch.zeros(487)}, folder / "c3d.pth")
    return folder / "c3d.pth"


def time_long_videos(folder: Path) -> None:
    """Full-size C3D would take an hour on the long video; the narrow one has the same decoding and post-processing."""
    rows = []
    for name in ("detect", "c3d_tiny"):
        predict = ["predict", inputs.model(folder, name), "--out", folder / "long.json"]
        short, long = (_command(*predict, inputs.video(folder, 240, length)) for length in (720, 7200))
        rows.append((f"`{name}`", short[0], long[0], long[0] / short[0], short[1], long[1], long[1] / short[1]))
    print_markdown(["Model", "12 min (s)", "2 h (s)", "Ratio", "12 min (GB)", "2 h (GB)", "Ratio"], rows)
    options = [
        "--cfg-options",
        "train_cfg.max_iters=6",
        "optim_wrapper.accumulative_counts=2",
        "model.backbone.pretrained=None",
    ]
    _, peak = _command(
        "train",
        "tdn_svw",
        "--data",
        inputs.class_folders(folder, 10),
        "--work-dir",
        folder / "tdn_run",
        "--overwrite",
        *options,
    )
    print(f"Training tdn_svw peaks at {peak:.2f} GB.")
    _, peak = _command("predict", inputs.model(folder, "windows"), inputs.video(folder, 720, 20))
    print(f"Predicting with the full C3D on 20 s of 720p peaks at {peak:.2f} GB.")
