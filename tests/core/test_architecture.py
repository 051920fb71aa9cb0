"""The architecture page stays true to the code."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_file_and_folder_that_it_names_exists():
    pages = [(ROOT / f"docs/{name}.md").read_text() for name in ("architecture", "contributing")]
    page = "".join(pages).partition("## Changing the dashboard")[0]
    paths = set(re.findall(r"`(\w[\w/]*(?:/|\.py|\.sh))`", page))
    assert "ops/prompts/delivery.py" in paths
    folders = (ROOT, ROOT / "thurbox", ROOT / "thurbox/ops")
    assert {path for path in paths if not any((f / path).exists() for f in folders)} == set()
