# ruff: noqa: F821  (lit defines `config`)
from tanoak.testing import configure_lit

configure_lit(config, __file__)
config.name = "softplus"
config.suffixes = [".mlir", ".py"]
config.excludes.append("lit.cfg.py")
