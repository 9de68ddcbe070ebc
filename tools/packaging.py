"""The step of a build that runs `prebuild`. setuptools loads this file, and nothing else does."""

import subprocess
import sys
from pathlib import Path

from setuptools.command.build_py import build_py

_PREBUILD = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("tanoak", sys.argv[1])
sys.modules["tanoak"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
importlib.import_module("tanoak.tools.prebuild").main()
"""
"""A checkout need not be named after the package."""


class BuildPy(build_py):
    def run(self) -> None:
        super().run()
        in_place = self.editable_mode
        package = Path(self.get_package_dir("tanoak") if in_place else f"{self.build_lib}/tanoak")
        command = [sys.executable, "-B", "-P", "-c", _PREBUILD, package.resolve() / "__init__.py"]
        if subprocess.run(command).returncode:
            self.warn("the runtime is not prebuilt, so it will be compiled when it is first used")
