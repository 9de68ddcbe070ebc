import pickle

import pytest
from tanoak.diagnostics import CompileWarning, warn


def test_a_warning_survives_the_trip_to_another_process():
    with pytest.warns(CompileWarning) as caught:
        warn(None, "suspect")
    warning = caught[0].message
    assert pickle.loads(pickle.dumps(warning)).diagnostic == warning.diagnostic
    assert str(CompileWarning(*warning.args)) == str(warning)
