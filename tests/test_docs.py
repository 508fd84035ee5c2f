"""Runs the examples in the manual."""

import re
import shlex
from pathlib import Path

import pytest

from metricstudio.cli.main import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def beside_samples(tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)


def test_the_python_page_runs(beside_samples, capsys):
    names = {}
    for block in blocks(ROOT / "docs" / "python.md", "python"):
        exec(block, names)
    assert "Error %" in capsys.readouterr().out


def test_the_command_line_page_runs(beside_samples):
    lines = "".join(blocks(ROOT / "docs" / "command-line.md", "sh")).splitlines()
    assert {line: run(shlex.split(line)[1:]) for line in lines} == dict.fromkeys(lines, 0)
    assert lines


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
