import numpy as np
import polars as pl
import pytest

import nodeloom
from nodeloom.errors import ReadError, SettingsError
from nodeloom.network.times import first_times, format_time, occurrences, parse_time

MEETINGS = pl.DataFrame(
    {"members": ["a;b;c", "b;a;c", "c;d", "a;b;c", "e;a"], "year": [2003, 2001, 2002, 2003, None]}
)


def listed(network):
    return sorted(zip(*(column.tolist() for column in occurrences(network.links)), strict=True))


def test_hyperedges_keep_every_time_through_saving_and_adding(tmp_path):
    network = nodeloom.read(MEETINGS, kind="hyper")
    expected = [(0, 2001), (0, 2003), (0, 2003), (1, 2002)]
    assert listed(network) == expected
    assert network.links.weights.tolist() == [3, 1, 1]

    nodeloom.Project(network).save(tmp_path / "p.nodeloom")
    project = nodeloom.Project.open(tmp_path / "p.nodeloom")
    assert listed(project.network) == expected

    more = {"members": ["x;a;b", "x;a;b"], "year": [2004, 2005]}
    project.add_nodes(pl.DataFrame(more))
    assert listed(project.network) == [*expected, (3, 2004), (3, 2005)]


def test_a_group_has_the_earliest_time_of_its_members():
    rows = pl.DataFrame({"bill": list("xxyy"), "who": list("abbc"), "year": [5, 4, 7, 7]})
    assert listed(nodeloom.read(rows, kind="hyper", group_column="bill")) == [(0, 4), (1, 7)]


def test_bensons_times_are_read(tmp_path):
    for part, text in {
        "nverts": "2\n3\n",
        "simplices": "1\n2\n1\n2\n3\n",
        "times": "9\n4\n",
    }.items():
        (tmp_path / f"x-{part}.txt").write_text(text)
    assert listed(nodeloom.read(tmp_path)) == [(0, 9), (1, 4)]
    (tmp_path / "x-times.txt").write_text("9\n")
    with pytest.raises(ReadError, match="a number for each of the 2 hyperedges"):
        nodeloom.read(tmp_path)


def test_a_node_first_appears_with_its_earliest_link():
    network = nodeloom.read(MEETINGS, kind="hyper")
    first = dict(zip(network.nodes.ids, first_times(network), strict=True))
    assert np.isnan(first.pop("e"))
    assert first == {"a": 2001, "b": 2001, "c": 2001, "d": 2002}


@pytest.mark.parametrize(
    ("times", "dated"),
    [
        (["1999", "2001"], False),
        (["0", "5"], False),
        (["20190101", "20200101"], False),
        (["1500000000", "1600000001"], True),
        (["1969-12-01", "1970-03-01"], True),
        (["1601-01-01", "1650-03-01"], True),
    ],
)
def test_times_are_shown_as_they_were_meant(times, dated):
    links = nodeloom.read(pl.DataFrame({"source": ["a", "b"], "target": "c", "time": times})).links
    assert links.dated == dated
    assert [parse_time(format_time(time, dated)) for time in links.times] == links.times.tolist()


def test_a_word_is_no_time():
    with pytest.raises(SettingsError, match="is no time"):
        parse_time("soon")
