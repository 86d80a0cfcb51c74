"""A long job lets other threads run, shows progress, and obeys Ctrl-C."""

import _thread
import io
import signal
import subprocess
import sys
import threading

import pytest

import stratc
from conftest import CROSS, ENDLESS, LADDER


class Screen(io.StringIO):
    def __init__(self):
        super().__init__()
        self.shows_progress = threading.Event()

    def write(self, text):
        if "/4001" in text:
            self.shows_progress.set()
        return super().write(text)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (stratc.sweep, {}),
        (stratc.audit, {}),
        (stratc.verify, {"backends": "jit"}),
        (stratc.walk, {"train": "60d", "test": "30d"}),
    ],
)
def test_another_thread_sees_progress_and_interrupts(function, options, monkeypatch, daily):
    screen = Screen()
    monkeypatch.setattr(sys, "stderr", screen)
    threading.Thread(target=lambda: (screen.shows_progress.wait(60), _thread.interrupt_main()), daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        function(ENDLESS, LADDER, backend="interp", progress=True, **options)
    assert screen.shows_progress.is_set()
    assert len(stratc.sweep(CROSS, daily).rows) == 12


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_the_installed_command(tmp_path):
    # The warning about the unused name tells that the job has begun.
    (tmp_path / "endless.strat").write_text(ENDLESS + "\nparam unused = 1")
    arguments = ["sweep", tmp_path / "endless.strat", "--data", LADDER, "--backend", "interp"]
    with subprocess.Popen([sys.executable, "-m", "stratc", *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "unused" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) in (1, -signal.SIGINT)
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
