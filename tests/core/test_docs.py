import re
from pathlib import Path

from nodeloom.models.registry import MODELS

ROOT = Path(__file__).parents[2]


def test_the_library_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/library.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert (tmp_path / "vectors.csv").exists()


def test_each_models_page_lists_its_settings():
    for model in MODELS.values():
        page = (ROOT / f"docs/{model.name}.md").read_text(encoding="utf-8")
        for setting in model.settings.describe():
            default = "auto" if setting.default is None else setting.default
            assert f"| `{setting.name}` | {default} | {setting.description} |" in page
