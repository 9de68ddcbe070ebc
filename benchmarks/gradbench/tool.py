"""Tanoak as a GradBench tool: it answers one line of JSON for each line that it reads."""

import argparse
import json
import sys
import traceback
from functools import partial
from importlib import import_module
from time import perf_counter_ns
from typing import Any

import tanoak


def start(message: dict) -> dict:
    return {"tool": "tanoak"}


def define(message: dict) -> dict:
    return {"success": bool(functions_of(message))}


def evaluate(message: dict, fastmath: bool) -> dict:
    function, given = functions_of(message)[message["function"]], message["input"]
    compiled = tanoak.jit(function.compiled, fastmath=True) if fastmath else function.compiled
    arguments = function.read(given)
    limits = given if isinstance(given, dict) else {}
    timings = []

    def run(name: str) -> Any:
        began = perf_counter_ns()
        result = compiled(*arguments)
        timings.append({"name": name, "nanoseconds": perf_counter_ns() - began})
        return result

    # The first call may compile, so it has a name of its own.
    output = function.write(run("warmup"))
    runs, nanoseconds = limits.get("min_runs", 1), 1e9 * limits.get("min_seconds", 0)
    while runs > 0 or nanoseconds > 0:
        run("evaluate")
        runs, nanoseconds = runs - 1, nanoseconds - timings[-1]["nanoseconds"]
    return {"success": True, "output": output, "timings": timings}


def functions_of(message: dict) -> dict:
    return import_module(f"problems.{message['module']}").FUNCTIONS


def respond(message: dict, fastmath: bool) -> dict:
    """A kind of message that has no handler is only acknowledged."""
    handlers = {"start": start, "define": define, "evaluate": partial(evaluate, fastmath=fastmath)}
    try:
        fields = handlers.get(message["kind"], lambda _: {})(message)
    except Exception as error:
        fields = {"success": False, "error": "".join(traceback.format_exception_only(error))}
    return {"id": message["id"], **fields}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fastmath", action="store_true", help="compile with fast math")
    options = parser.parse_args()
    for line in sys.stdin:
        print(json.dumps(respond(json.loads(line), options.fastmath)), flush=True)


if __name__ == "__main__":
    main()
