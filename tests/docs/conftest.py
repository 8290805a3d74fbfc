import re
import sys
import textwrap

import pytest

from gpu_conformance.layout import DATA

sys.path.append(str(DATA))  # for docs_source, which is not installed


@pytest.fixture(scope="session")
def pages():
    """The text of each page, by its path."""
    paths = [DATA / "README.md", DATA / "CONTRIBUTING.md", DATA / "CHANGELOG.md", *sorted(DATA.glob("docs/**/*.md"))]
    return {path: path.read_text("utf-8") for path in paths}


@pytest.fixture(scope="session")
def code_blocks(pages):
    """Returns the code blocks in one language, from all pages."""

    def find(language):
        blocks = re.findall(rf"```{language}\n(.*?)```", "".join(pages.values()), re.S)
        assert blocks
        return [textwrap.dedent(block) for block in blocks]

    return find
