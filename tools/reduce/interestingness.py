"""The interestingness test: whether a command ends on a candidate as it does on the original."""

import math
import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_SLOWDOWN = 10
_LEAST_SECONDS = 10
"""An edit may make a loop endless, so a candidate has a time limit that follows the original's."""

_ERROR = re.compile(r"\w*error\b.*", re.IGNORECASE)
_INCIDENTAL = re.compile(r"%[\w.$-]+|-?\d[\d.]*(e[-+]?\d+)?")
"""The names of values and all numbers, which change as the module shrinks."""


@dataclass(frozen=True)
class _Outcome:
    status: int
    pattern: str = ""
    message: str = field(default="", compare=False)

    def __str__(self) -> str:
        said = f' and says "{self.message}"' if self.message else ""
        return f"the command exits with {self.status}{said}"


class Test:
    """Expects the original's exit status and, unless that is 0, its first error message."""

    def __init__(self, command: str, path: Path, original: str) -> None:
        quoted = shlex.quote(str(path))
        self._command = command.replace("%s", quoted) if "%s" in command else f"{command} {quoted}"
        self._path, start = path, time.monotonic()
        self.expected = self._outcome(original, math.inf)
        self._seconds = max(_LEAST_SECONDS, _SLOWDOWN * (time.monotonic() - start))
        self._known = {hash(original): True}

    def holds_for(self, text: str) -> bool:
        if hash(text) not in self._known:
            self._known[hash(text)] = self._outcome(text, self._seconds) == self.expected
        return self._known[hash(text)]

    def _outcome(self, text: str, seconds: float) -> _Outcome | None:
        self._path.write_text(text, encoding="utf-8")
        log, null = self._path.with_suffix(".log"), subprocess.DEVNULL
        with log.open("wb") as errors:
            process = subprocess.Popen(
                self._command, shell=True, stdin=null, stdout=null, stderr=errors, process_group=0
            )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if status and (error := _ERROR.search(log.read_text("utf-8", "replace"))):
            return _Outcome(status, _INCIDENTAL.sub("", error[0]), error[0])
        return _Outcome(status)
