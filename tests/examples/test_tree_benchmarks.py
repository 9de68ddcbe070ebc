"""The TreeLSTM benchmark runs, and so finds that its gradient is the hand-written one."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DRIVER = Path(__file__).parents[2] / "benchmarks" / "trees" / "treelstm.py"


@pytest.mark.skipif(shutil.which("cc") is None, reason="the peer needs a C compiler")
def test_the_treelstm_gradient_agrees_with_c():
    options = "--widths 7 --precisions f64 --peers C --rounds 1 --epochs 2"
    done = subprocess.run(
        [sys.executable, DRIVER, *options.split()], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "f64 width 7" in done.stdout
