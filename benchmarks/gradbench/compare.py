"""Times the derivatives of GradBench problems in Tanoak and in other tools.

The driver stands between each problem's eval and the tools. A first run of the eval, in which
every answer is refused, lists its workloads. In a second, Tanoak answers the smallest, the middle
and the largest, and the eval validates those answers. The other tools must then agree with them.
Tools take turns, and each one's least time counts. A ratio is Tanoak's time over the fastest
peer's, so less than 1 is a win.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from results import SUBJECT, Row, load, mean_ratios, save

TOOL = shlex.join([sys.executable, str(Path(__file__).with_name("tool.py"))])
OBJECTIVES = {"square", "primal", "objective", "cost"}
"""Functions that take no derivative. They are validated but not timed."""

TOLERANCE = 1e-4
REFUSAL = {"success": False, "error": "skipped"}


class Channel:
    """A process that exchanges lines of JSON."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process

    def __iter__(self) -> Iterator[dict]:
        return map(json.loads, self.process.stdout)

    def send(self, message: dict) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps(message), file=self.process.stdin, flush=True)

    def ask(self, message: dict) -> dict:
        self.send(message)
        return next(iter(self), {"success": False, "error": "the process ended"})


@contextmanager
def started(command: str) -> Iterator[Channel]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with suppress(BrokenPipeError), subprocess.Popen(shlex.split(command), **pipes) as process:
        yield Channel(process)


def three_workloads(command: str) -> set[str | None]:
    """An eval sends its workloads in order of size."""
    found = {}
    with started(command) as problem:
        for message in problem:
            if message["kind"] == "evaluate":
                found[message.get("description")] = None
            problem.send({"id": message["id"], "success": message["kind"] == "define"})
    workloads = list(found)
    return {workloads[at] for at in (0, len(workloads) // 2, -1) if workloads}


def numbers(output: Any) -> np.ndarray:
    if isinstance(output, dict):
        return np.concatenate([numbers(output[key]) for key in sorted(output)])
    return np.array(output, float).ravel()


def agree(first: Any, second: Any) -> bool:
    a, b = numbers(first), numbers(second)
    return a.shape == b.shape and np.allclose(a, b, rtol=TOLERANCE, atol=TOLERANCE)


def repeated(message: dict, runs: int, seconds: float) -> dict:
    if not isinstance(message["input"], dict):
        return message
    return message | {"input": message["input"] | {"min_runs": runs, "min_seconds": seconds}}


class Comparison:
    """One problem's run. `failures` are Tanoak's; a peer that fails is only left out."""

    def __init__(self, options: argparse.Namespace, known: dict[tuple[str, str], Row]) -> None:
        self.options, self.known = options, known
        self.tools: dict[str, Channel] = {}
        self.rows: list[Row] = []
        self.failures: list[str] = []
        self.accepted = 0

    def run(self, command: str) -> None:
        workloads = three_workloads(command)
        commands = {SUBJECT: self.options.subject} | dict(self.options.tool)
        with ExitStack() as stack:
            self.tools = {name: stack.enter_context(started(c)) for name, c in commands.items()}
            problem, question, answer = stack.enter_context(started(command)), {}, {}
            for message in problem:
                if message["kind"] == "analysis":
                    self._judge(question, answer, message)
                    response = {}
                elif message["kind"] != "evaluate":
                    response = self._announce(message)
                elif message.get("description") in workloads:
                    question = message
                    response = answer = self._ask_subject(repeated(message, 1, 0))
                else:
                    response = REFUSAL
                problem.send(response | {"id": message["id"]})
            if problem.process.wait() or not (self.accepted or self.failures):
                self.failures.append(f"the eval did not finish: {command}")

    def _ask_subject(self, message: dict) -> dict:
        response = self.tools[SUBJECT].ask(message)
        if not response.get("success", True):
            self._fail(message, response["error"])
        return response

    def _announce(self, message: dict) -> dict:
        """A peer that does not define the problem takes no more part."""
        self.tools = {
            name: tool
            for name, tool in self.tools.items()
            if name == SUBJECT or tool.ask(message).get("success", True)
        }
        return self._ask_subject(message)

    def _judge(self, question: dict, answer: dict, analysis: dict) -> None:
        if not analysis["valid"]:
            self._fail(question, analysis.get("error", "invalid"))
            return
        self.accepted += 1
        if not self.options.rounds:
            print(f"accepted {title(question)}", flush=True)
        repeatable = isinstance(question["input"], dict)
        if self.options.rounds and repeatable and question["function"] not in OBJECTIVES:
            self._time(question, answer["output"])

    def _time(self, question: dict, expected: Any) -> None:
        message, times = repeated(question, 2, self.options.seconds), {n: [] for n in self.tools}
        for name in list(self.tools) * self.options.rounds:
            if name not in times:
                continue
            response = self.tools[name].ask(message)
            if response["success"] and agree(response["output"], expected):
                timings = response["timings"]
                times[name] += [t["nanoseconds"] for t in timings if t["name"] == "evaluate"]
                continue
            reason = response.get("error", "its answer differs from the validated one")
            if name == SUBJECT:
                self._fail(question, reason)
                return
            print(f"{name} is left out of {title(question)}: {reason}", file=sys.stderr)
            del times[name]
        least = {name: min(each) / 1e3 for name, each in times.items()}
        key = question["module"], f"{question['function']} {question.get('description', '')}"
        earlier = self.known[key].peers if key in self.known else {}
        self.rows.append(Row(*key, "µs", least.pop(SUBJECT), earlier | least))
        print(self.rows[-1], flush=True)

    def _fail(self, message: dict, reason: str) -> None:
        self.failures.append(title(message))
        print(f"{SUBJECT} failed {title(message)}: {reason}", file=sys.stderr, flush=True)


def title(message: dict) -> str:
    return " ".join(filter(None, map(message.get, ("module", "function", "description"))))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--eval", action="append", required=True, metavar="COMMAND", help="a problem; repeatable")
    add("--tool", action="append", default=[], nargs=2, metavar=("NAME", "COMMAND"), help="a peer")
    add("--subject", default=TOOL, metavar="COMMAND", help="Tanoak's tool")
    add("--rounds", type=int, default=3, help="turns per tool; 0 only validates")
    add("--seconds", type=float, default=0.1, help="the least length of a turn")
    add("--json", type=Path, metavar="FILE", help="where to add the results")
    add("--reuse", type=Path, metavar="FILE", help="results that give the times of absent peers")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    known = {(row.benchmark, row.case): row for row in load(options.reuse)}
    rows, failures, accepted = [], [], 0
    for command in options.eval:
        comparison = Comparison(options, known)
        comparison.run(command)
        save(options.json, comparison.rows)
        rows += comparison.rows
        failures += comparison.failures
        accepted += comparison.accepted
    if means := mean_ratios(rows):
        print("\n" + ", ".join(f"{problem} {ratio:.2f}x" for problem, ratio in means.items()))
        print(f"geometric mean {geometric_mean(means.values()):.2f}x the fastest peer's time")
    print(f"{accepted} answers accepted")
    if failures:
        sys.exit("failed: " + "; ".join(failures))


if __name__ == "__main__":
    main()
