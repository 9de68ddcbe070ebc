"""Functions that are typed into a real Jupyter kernel."""

import json
import sys

import pytest

jupyter_client = pytest.importorskip("jupyter_client")
pytest.importorskip("ipykernel")


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """Runs a cell, and gives what it prints, or else its error."""
    folder = tmp_path_factory.mktemp("k")
    (folder / "own").mkdir()
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": command, "display_name": "own", "language": "python"}
    spec["env"] = {"IPYTHONDIR": str(folder)}
    (folder / "own" / "kernel.json").write_text(json.dumps(spec))
    specs = jupyter_client.kernelspec.KernelSpecManager(kernel_dirs=[str(folder)])
    manager = jupyter_client.KernelManager(
        kernel_name="own",
        kernel_spec_manager=specs,
        transport="ipc",
        ip=str(folder / "s"),
        connection_file=str(folder / "connection.json"),
    )
    manager.start_kernel(cwd=folder)
    client = manager.client()

    def run(text):
        printed = []

        def note(message):
            printed.append(message["content"].get("text", ""))

        reply = client.execute_interactive(text, output_hook=note, timeout=300)["content"]
        if reply["status"] != "ok":
            return f"{reply['ename']}: {reply['evalue']}"
        return "".join(printed).strip()

    try:
        client.start_channels()
        client.wait_for_ready(timeout=300)
        assert run("import math, tanoak\nfrom dataclasses import dataclass") == ""
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_redefined_helper_or_class_takes_effect(cell):
    point = "@dataclass\nclass Point:\n    x: float\n    def size(self):\n        return {}"
    cell(point.format("self.x * self.x"))
    cell("def helper(y):\n    return 2 * y")
    cell("slope = tanoak.grad(lambda p: helper(p.size()))")
    assert cell("print(slope(Point(3.0)))") == "Point(x=12.0)"
    cell("def helper(y):\n    return 5 * y")
    assert cell("print(slope(Point(3.0)))") == "Point(x=30.0)"
    cell(point.format("self.x + self.x"))
    assert cell("print(slope(Point(3.0)))") == "Point(x=10.0)"


def test_an_error_quotes_its_line_of_the_cell(cell):
    cell("def root(x):\n    y = x - 2\n    return math.sqrt(y)")
    message = cell("tanoak.jit(root)(1.0)")
    assert message.startswith("ValueError") and ":3:12: " in message
    assert "    return math.sqrt(y)\n           ^" in message


def test_a_function_may_be_written_inside_a_timing_magic(cell):
    timeit = "%timeit -q -n 1 -r1 print(tanoak.grad(lambda x:  {})(3.0))"
    assert cell(timeit.format("x * x")) == "6.0"
    assert cell(timeit.format("x + x")) == "2.0"
    body = "def f(x):\n    return k * half(x)\nprint(tanoak.grad(f)(3.0))"
    assert cell(f"%%timeit -q -n1 -r 1 k = 5.0; half = lambda x: x / 2\n{body}") == "2.5"
    cell("%%time\n\ndef cube(x):\n    return x**3")
    assert cell("%time print(tanoak.grad(lambda x:  cube(x))(2.0))").startswith("12.0\n")
