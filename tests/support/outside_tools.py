"""Runs the programs that some tests need and a machine may lack."""

import shutil
import subprocess

import pytest


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def attempt(*command, input=""):
    command = list(map(str, command))
    return subprocess.run(command, input=input, capture_output=True, text=True, timeout=300)


def output_of(*command, input=""):
    done = attempt(*command, input=input)
    assert done.returncode == 0, f"{command[0]} gave {done.returncode}:\n{done.stderr[:4000]}"
    return done.stdout


VALGRIND = ("valgrind", "-q", "--error-exitcode=9", "--leak-check=full")
VALGRIND += ("--errors-for-leak-kinds=all", "--show-leak-kinds=all")
