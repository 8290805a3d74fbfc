import argparse

import pytest

from gpu_conformance.plugin.options import add_options


@pytest.fixture(scope="session")
def parse_options():
    """Parses the suite's options, and those of pytest that the plan depends on."""
    parser = argparse.ArgumentParser()
    add_options(parser.add_argument)
    parser.add_argument("-m", dest="markexpr", default="")
    parser.add_argument("--lf", action="store_true")
    parser.set_defaults(keyword="", file_or_dir=[], deselect=[], collectonly=False)
    return lambda *args: parser.parse_args(args)
