import re
from pathlib import Path

import pytest

from nodeloom.models.registry import MODELS
from nodeloom.models.settings import PairSettings

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "name",
    [
        "library",
        "classification",
        "new-nodes",
        "links",
        "map",
        "hypergraphs",
        "explore",
        "explore-map",
        "runs",
        "projects",
    ],
)
def test_a_pages_examples_run(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert "assert " in code
    exec(code, {})


def test_each_model_has_a_page_that_lists_its_settings():
    pages = [path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")]
    for model in MODELS.values():
        rows = [
            f"| `{each.name}` | {'auto' if each.default is None else each.default} | "
            f"{each.description} |"
            for each in model.settings.describe()
            if each.name not in PairSettings.model_fields or model.name == "line"
        ]
        assert any(all(row in page for row in rows) for page in pages), model.name


def test_links_between_pages_lead_somewhere():
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
            target = path.parent / file if file else path
            assert target.exists(), (path.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [each.lower().replace(" ", "-") for each in headings], path.name
