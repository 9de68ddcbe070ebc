import linecache
import runpy
from pathlib import Path

import numpy as np
import pytest
import tanoak

distributed = pytest.importorskip("dask.distributed")

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_gradients.py"


def test_gradients_are_summed_over_a_local_cluster():
    example = runpy.run_path(str(EXAMPLE))  # Workers cannot import it, so its code is sent.
    times = np.linspace(0, 4, 1000)
    readings = np.cos(2 * times)
    with example["local_cluster"]() as cluster, distributed.Client(cluster) as client:
        wave = example["fit"](client, times, readings, steps=1)

    envelope = np.exp(-0.2 * times)
    predicted = envelope * np.cos(1.8 * times)
    partials = [predicted, -times * predicted, -times * envelope * np.sin(1.8 * times)]
    expected = [1.0, 0.2, 1.8] - np.mean((predicted - readings) * partials, axis=1)
    assert [wave.amplitude, wave.decay, wave.frequency] == pytest.approx(expected)


def test_an_error_in_pickled_code_points_at_the_text_that_came_with_it(tmp_path):
    cloudpickle = pytest.importorskip("cloudpickle")
    (script := tmp_path / "gone.py").write_text(
        "def helper(x):\n    return 1.0 / x\n\ndef f(x):\n    return helper(x)\n"
    )
    sent = cloudpickle.dumps(tanoak.jit(runpy.run_path(str(script))["f"]))
    script.unlink()
    linecache.checkcache()
    passed_on = cloudpickle.loads(cloudpickle.dumps(cloudpickle.loads(sent)))
    assert passed_on(4.0) == 0.25
    with pytest.raises(ZeroDivisionError, match=r"gone\.py \(sent as \w+\):2:"):
        passed_on(0.0)
