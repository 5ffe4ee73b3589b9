"""The manual: its examples run, its generated parts are fresh, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import nodeloom
from networks import planted_pairs
from nodeloom_app.cli.main import main
from nodeloom_resources.teams import company

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
EXAMPLE = r"(?s)```(sh|python)\n(.*?)```"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the examples take as given."""
    folder = tmp_path_factory.mktemp("inputs")
    pairs, topics = planted_pairs(90, 700, n_groups=3, inside=0.9), ("genetics", "robotics", "law")
    edges = "source,target\n" + "".join(f"p{source},p{target}\n" for source, target in pairs)
    labels = "id,label\n" + "".join(f"p{node},{topics[node % 3]}\n" for node in range(4, 60))
    facts = "".join(f"{source},{target},{source % 3}\n" for source, target in pairs[:60])
    tables = {"edges": edges, "citations": edges, "labels": labels, "topics": labels}
    tables |= {"more": "source,target\nnew,p1\n", "facts": f"user,drug,reaction\n{facts}"}
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    made = company(n_people=90, n_movers=3)
    for name in ("messages", "matches"):
        made.messages.write_csv(folder / f"{name}.csv")
    confederations = made.people["first team"].replace({"Legal": "AFC", "Sales": "OFC"})
    made.people.select("id", label=confederations).write_csv(folder / "teams.csv")
    for path in ROOT.glob("resources/nodeloom_resources/data/*.gz"):
        shutil.copy(path, folder)
    project = nodeloom.Project(nodeloom.read(folder / "edges.csv", folder / "labels.csv"))
    for dim in (8, 16):
        run = nodeloom.Run(project.network, dim=dim)
        list(run.train())
        project.add(run)
    project.save(folder / "work.nodeloom")
    return folder


@pytest.fixture
def folder(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "inputs"))
    monkeypatch.setattr("nodeloom_app.display.desktop_needs", list)
    monkeypatch.setattr("nodeloom_app.launch.show_window", lambda *arguments: None)
    monkeypatch.setattr(
        "nodeloom_app.launch.launch", lambda source: source and nodeloom.read(source.origin)
    )


def run_line(line):
    """Run a command of ours. In lines that install, build or time things, check the paths."""
    words = shlex.split(line, comments=True)
    if words[0] == "nodeloom":
        assert main(words[1:]) == 0, line
    elif words[0] == "printf":
        subprocess.run(line, shell=True, check=True)
    else:
        for word in words:
            assert not word.startswith(("packaging/", "tests/")) or (ROOT / word).exists(), line


@pytest.mark.parametrize(
    "path", [path for path in PAGES if re.search(EXAMPLE, PAGES[path])], ids=lambda path: path.stem
)
def test_a_pages_examples_run(folder, path):
    names, examples = {}, re.findall(EXAMPLE, PAGES[path])
    # A page that begins by making the project does not take it as given.
    first_use = re.search(r'(--out |save\(")?work\.nodeloom', "".join(code for _, code in examples))
    if first_use and first_use[1]:
        Path("work.nodeloom").unlink()
    for language, code in examples:
        if language == "python":
            exec(code, names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line)


def test_the_generated_parts_are_fresh():
    refreshed = runpy.run_path(ROOT / "packaging/reference.py")["refreshed"]
    for path, page in PAGES.items():
        assert page == refreshed(page), f"{path.name} is stale: run packaging/reference.py"


def test_each_public_name_is_in_the_reference():
    page = PAGES[ROOT / "docs/library.md"]
    assert [name for name in nodeloom.__all__ if f"`{name}" not in page] == []


def test_links_lead_somewhere_and_no_page_or_picture_is_left_out():
    reached = {}
    for path, page in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), (path.name, file)
            reached.setdefault(target, path.name)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", PAGES[target].lower())
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (path.name, file, anchor)
    assert [path.name for path in ROOT.glob("docs/*.md") if reached.get(path) != "README.md"] == []
    assert [path.name for path in ROOT.glob("docs/images/*") if path not in reached] == []
