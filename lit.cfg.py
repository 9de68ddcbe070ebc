# ruff: noqa: F821  (lit defines `config`)
from tanoak.testing import configure_lit

configure_lit(config, __file__)
config.name = "tanoak"
config.excludes += ["benchmarks", "cases", "examples", "programs"]
config.environment["TANOAK_CACHE_DIR"] = ""
config.environment["TANOAK_CHECK_LEAKS"] = "1"
