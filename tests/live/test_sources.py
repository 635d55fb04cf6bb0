"""Live sources: FFmpeg's stream server on loopback, pipes and growing files."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import encode

from vidtoolbox.cli import main
from vidtoolbox.live import connections
from vidtoolbox.live.source import Backlog, Break, LiveSource

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stops and kills processes by signal")


class Server:
    def __init__(self, video):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.video, self.address, self.processes = video, f"http://127.0.0.1:{self.port}/live", []

    def start(self):
        command = [sys.executable, Path(__file__).with_name("stream_server.py"), self.video, self.address]
        self.processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        self.processes[-1].stdout.readline()
        time.sleep(0.5)  # a probe would use up its one connection

    def send(self, kind):
        self.processes[-1].send_signal(kind)


@pytest.fixture
def server(tmp_path):
    own = Server(encode(tmp_path / "a.ts", 2000))
    own.start()
    yield own
    for process in own.processes:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("fault", ["cut", "stall", "restart"])
def test_a_broken_stream_is_one_break_and_time_goes_on(server, monkeypatch, fault):
    monkeypatch.setattr(connections, "STALL_SECONDS", 1.0)
    stop, items = threading.Event(), []
    source = LiveSource(server.address, stop, patience=2 if fault == "cut" else 30)
    for item in source:
        items.append(item)
        if len(items) == 40:
            server.send(signal.SIGSTOP if fault == "stall" else signal.SIGKILL)
        if isinstance(item, Break) and fault != "cut":
            server.send(signal.SIGKILL)
            server.start()
        if len(items) > 30 and isinstance(items[-30], Break):
            stop.set()
    (place,) = [number for number, item in enumerate(items) if isinstance(item, Break)]
    times = [item.time for item in items if not isinstance(item, Break)]
    assert times == sorted(set(times))
    assert source.has_given_up == (fault == "cut")
    assert len(items) == place + 1 if fault == "cut" else times[place] - times[place - 1] > 0.5


def test_watch_ends_its_actions_on_ctrl_c_and_hides_the_password(server, classifier):
    address = server.address.replace("//", "//me:s3cret@")
    command = [sys.executable, "-m", "vidtoolbox", "watch", classifier, f"{address}?token=s3cret"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
        first = watch.stdout.readline()
        server.send(signal.SIGKILL)
        next(line for line in watch.stderr if "s3cret" in line or "Trying again" in line)
        warning = watch.stderr.readline()
        watch.send_signal(signal.SIGINT)
        kinds = [json.loads(line)["event"] for line in [first, *watch.stdout]]
    assert (watch.returncode, kinds) == (0, ["start", "end"] * (len(kinds) // 2))
    assert "me:***@" in warning
    assert "s3cret" not in warning


@pytest.mark.parametrize("command", ["watch", "predict"])
def test_a_wrong_address_fails_at_once_without_its_password(cli, classifier, command):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    result = cli(command, classifier, f"http://me:s3@cret@127.0.0.1:{port}/a.mp4?key=s3cret")
    assert result.status != 0
    assert f"127.0.0.1:{port}" in result.err
    assert "cret" not in result.out + result.err


@pytest.mark.parametrize(
    "arguments", [["htp://me:s3cret@127.0.0.1/a"], ["me:s3cret@127.0.0.1:1/a"], ["a", "ftp://me:s3cret@b"]]
)
def test_a_mistyped_command_hides_the_password_too(classifier, capsys, arguments):
    with suppress(SystemExit):
        main(["watch", str(classifier), *arguments])
    assert "me:***@" in capsys.readouterr().err


def test_a_silent_pipe_can_be_stopped(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    stop = threading.Event()
    with pipe.open("r+b", buffering=0) as writer:
        writer.write(encode(tmp_path / "a.ts", 100).read_bytes()[:60_000])
        threading.Timer(1.5, stop.set).start()
        assert list(LiveSource(str(pipe), stop))


@pytest.mark.parametrize("ending", ["ts", "mkv"])
def test_a_growing_file_is_read_to_its_end(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(connections, "GROWING_SECONDS", 1.5)
    content, path = encode(tmp_path / f"whole.{ending}", 200).read_bytes(), tmp_path / f"growing.{ending}"
    path.write_bytes(content[: len(content) // 2])
    with path.open("ab", buffering=0) as file:
        threading.Timer(0.5, file.write, [content[len(content) // 2 :]]).start()
        times = [frame.time for frame in LiveSource(str(path), threading.Event())]
    assert times == pytest.approx([number / 25 for number in range(200)])


def test_standard_input_gives_what_the_file_gives_and_clips_are_saved(cli, classifier, tmp_path):
    video = encode(tmp_path / "a.mkv", 200)
    command = [sys.executable, "-m", "vidtoolbox", "watch", classifier, "-", "--every-frame"]
    piped = subprocess.run(command, input=video.read_bytes(), capture_output=True, check=True).stdout.splitlines()
    events = list(map(json.loads, cli("watch", classifier, video, "--clips", tmp_path / "clips").out.splitlines()))
    clips = {event.pop("clip") for event in events if event["event"] == "end"}
    assert events
    assert list(map(json.loads, piped)) == [pytest.approx(event, abs=1e-3) for event in events]
    assert clips == set(map(str, (tmp_path / "clips").glob("*.mp4")))


def test_a_slow_machine_skips_and_never_falls_further_behind():
    backlog, breaks, behind = Backlog(5), [], []
    for _ in range(10_000):
        breaks += backlog.skips()
        backlog.add(0.001 if backlog.is_skipping else 0.1, 0.04)
        behind.append(backlog.seconds)
    assert max(behind) < 5.1
    assert len(breaks) > 10
