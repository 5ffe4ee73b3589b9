"""Finding the columns that hold an edge's two ends, and asking where the evidence is weak."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import TypeAlias

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.column_names import (
    column_for,
    end_columns,
    end_type,
    has_role,
    is_id_name,
    numbered_stem,
    paired_columns,
    split_words,
)
from nodeloom.readers.guessing.evidence import (
    FEW_ROWS,
    Overlaps,
    holds_integers,
    holds_quantities,
    holds_times,
    is_categorical,
    is_key,
    list_separator,
)
from nodeloom.readers.questions import Reading
from nodeloom.readers.tabular.table import Table
from nodeloom.utils.text import excerpt

Pair: TypeAlias = tuple[int, int]

CHOOSE_COLUMNS = (
    "Add a header such as source,target,weight, or choose the source and target columns."
)
_MAX_CANDIDATES = 24
_MAX_PAIRS_OFFERED = 3
# Among more columns than this, two share their values for many other reasons.
_MAX_UNASKED = 8
_PARENT = r"(?i)(parent|manager|supervisor|reports[_ ]?to|(in_)?reply_?to)[_ ]?(id)?"
_YEAR = r"^(1[5-9]|20)\d\d$"
# An arrow or an unclosed bracket shows that the separator does not fit the lines' syntax.
_FRAGMENT = r"\S\s*(-+>|→)\s*\S|[\[{(][^\]})]+$"
_DATE_PARTS = ("day", "month", "hour", "minute", "week")


def named_ends(table: Table) -> Pair | None:
    """Return the columns whose header calls them the ends, unless they hold times or quantities."""
    pair = end_columns(table.header)
    # In `drug, target, source`, the source is where the row came from.
    if pair and pair[0] > pair[1] > 0 and is_id_name(table.name(0)) and end_type(table.name(0)):
        return pair if Overlaps(table).n_shared(*pair) else None
    # `author1, author2, author3` are a series.
    stems = list(map(numbered_stem, table.header))
    if pair and stems[pair[0]] and stems.count(stems[pair[0]]) > 2:
        return None
    if pair is None or table.width < 4 or table.name(pair[0]).lower() == "source":
        return pair
    has_names = not all(table.holds_numbers(at) for at in range(table.width) if at not in pair)
    are_years = has_names and all(table.all_match(at, _YEAR) for at in pair)
    are_values = all(holds_quantities(table, at) or holds_times(table, at) for at in pair)
    return None if are_years or are_values else pair


def guess_ends(table: Table, free: list[int]) -> None:
    """Give two of the `free` columns the roles source and target, or one if the other is stated."""
    wanted = [role for role in ("source", "target") if table.column_with(role) is None]
    if len(free) < len(wanted):
        raise ReadError(f"{table.source} has no two columns of nodes. {CHOOSE_COLUMNS}")
    finder = _EndFinder(table, free[:_MAX_CANDIDATES])
    if len(wanted) == 1:
        table.roles[finder.candidates[0]] = wanted[0]
        return
    if len(finder.candidates) == 2 and not table.is_named:
        pair, doubt = finder.first, None
    else:
        pair, doubt = finder.by_header() if table.is_named else finder.by_position()
    if not table.is_named:
        _refuse_fragments(table, pair)
    if doubt := doubt or finder.objection(pair):
        table.ask("end-columns", doubt, *finder.readings(pair))
    elif table.is_named or pair != (0, 1):
        table.add_note("end-columns", f"{finder.names(pair)} are read as the ends of each edge")
    table.roles.update(finder.roles(pair))


def _refuse_fragments(table: Table, pair: Pair) -> None:
    """Refuse ends such as `1 -> (a` and `b)`, which are pieces of a line rather than names."""
    for cells in map(table.sample, pair):
        fragments = cells.filter(cells.str.contains(_FRAGMENT))
        if len(fragments) * 2 > len(cells):
            raise ReadError(
                f"{table.source} holds records, of which {excerpt(fragments[0])} is a piece and no "
                "node. Give each entry a column, as in: alice,bob"
            )


class _EndFinder:
    """Weighs the pairs among a table's columns. Each choice comes with a doubt, or with None.

    `candidates` are the columns that may hold ids: no times, measurements, constants or row keys.
    """

    def __init__(self, table: Table, free: list[int]) -> None:
        self._table, self._free = table, free
        self._overlaps = Overlaps(table)
        self.candidates = list(filter(self._may_hold_ids, free))
        if len(self.candidates) > 2 and len(table.rows) > 2:
            varied = [at for at in self.candidates if self._overlaps.size(at) > 1]
            varied = [at for at in varied if not self._is_row_key(at)]
            self.candidates = varied if len(varied) > 1 else self.candidates
        elif len(self.candidates) < min(2, len(free)):
            self.candidates = free[:2]
        self._named = [at for at in self.candidates if is_id_name(table.name(at))]

    @property
    def first(self) -> Pair:
        return self.candidates[0], self.candidates[1]

    def _may_hold_ids(self, column: int) -> bool:
        table, name = self._table, self._table.name(column)
        is_measure = has_role("measure", name) or name.lower() in _DATE_PARTS
        is_measure |= any(
            len(word) > 3 and has_role("weight", word) for word in split_words(name)[:1]
        )
        if is_measure and table.holds_numbers(column) and len(name) > 1:
            return False
        if not holds_times(table, column):
            return not holds_quantities(table, column)
        # Long ids look like Unix times, but then those of both ends do.
        are_both_long = column < 2 and holds_times(table, 1 - column)
        return holds_integers(table, column) and (is_id_name(name) or are_both_long)

    def _is_row_key(self, column: int) -> bool:
        """True for a record's own id or title, to which no other column refers."""
        table, others = self._table, [at for at in self.candidates if at != column]
        if not is_key(table, column):
            return False
        is_long = len(table.rows) > FEW_ROWS
        others_match = self._overlaps.jaccard(*self._ranked(others)[0]) > 0.2
        if table.counts_rows(column):
            # Row numbers match the ids of nodes by chance.
            others_match |= column == 0 and sum(is_id_name(table.name(at)) for at in others) > 1
            return table.name(column).lower() == "id" or (
                others_match and (is_long or table.is_named)
            )
        is_referred_to = any(self._overlaps.n_shared(column, at) for at in others)
        return not is_referred_to and (is_long or (others_match and column == self._free[0]))

    def _ranked(self, columns: list[int]) -> list[Pair]:
        """Order the pairs by how many values they share, and how large a part of theirs."""

        def evidence(pair: Pair) -> float:
            return self._overlaps.jaccard(*pair) * math.sqrt(self._overlaps.n_shared(*pair))

        return sorted(combinations(columns, 2), key=evidence, reverse=True)

    def by_header(self) -> tuple[Pair, str | None]:
        """Go by matching names, by shared values, by two names of ids, or by position."""
        table, overlaps, candidates = self._table, self._overlaps, self.candidates
        if paired := list(filter(self._may_be_ends, paired_columns(table.header))):
            # Of `type_a, type_b, gene_a, gene_b`, the genes are the nodes.
            sizes = {pair: min(map(overlaps.size, pair)) for pair in paired}
            best = next(pair for pair in paired if sizes[pair] >= 0.8 * max(sizes.values()))
            worded = [pair for pair in paired if not table.holds_numbers(pair[0])]
            # In `team1, team2, goals1, goals2`, the numbers may have more values than the names.
            if worded and best not in (*worded, paired[0]) and best[0] not in self._named:
                is_measured = end_type(table.name(best[0])) is not None
                return (
                    (worded[0], f"{self.names(best)} are a pair too")
                    if is_measured
                    else (best, None)
                )
            return best, None
        parents = [at for at in self._free if re.fullmatch(_PARENT, table.name(at))]
        if parents and (ids := column_for("id", table.header)) in self._free:
            return (ids, parents[0]), None
        if len(candidates) == 2:
            return self.first, None
        if pair := self._sharing_pair([at for at in candidates if not list_separator(table, at)]):
            return pair, None
        candidates = self.candidates = self._without_descriptions()
        named = self._named = [at for at in self._named if at in candidates]
        lists = [at for at in candidates if list_separator(table, at)]
        words = [at for at in candidates if not table.holds_numbers(at)]
        leads = self._ranked(candidates)[0] == self.first and overlaps.jaccard(*self.first) > 0.3
        if self._has_third_member():
            return self.first, "rows repeat a pair of nodes with a third kind of id"
        if len(named) == 2 and candidates[0] in named and set(named).isdisjoint(lists):
            return (named[0], named[1]), None
        is_leading = len(candidates) == 2 or words == candidates[:2] or (leads and not words)
        # Two that are left of many, far apart, may only have outlasted the real ends.
        is_leading &= len(self._free) <= _MAX_UNASKED or self.first == tuple(self._free[:2])
        if is_leading and not (lists or named[2:]):
            return self.first, None
        doubt = "the header does not say which columns are the two ends of an edge"
        return (named[0], named[1]) if named[1:] else self.first, doubt

    def _has_third_member(self) -> bool:
        """True if it takes three or four columns to tell the rows apart."""
        if len(self.candidates) not in (3, 4):
            return False
        rows = self._table.rows["cells"].head(20_000)
        ids = pl.DataFrame({str(at): rows.list.get(at, null_on_oob=True) for at in self.candidates})
        return ids.n_unique() > 1.1 * ids.n_unique(ids.columns[:2]) + FEW_ROWS

    def _may_be_ends(self, pair: Pair) -> bool:
        """False for columns such as `page start` and `page end`, or `address 1` and `address 2`."""
        table = self._table
        if not set(pair) <= set(self.candidates) or self._are_equal(pair):
            return False
        if pair[0] > pair[1] and not self._overlaps.n_shared(*pair):
            return False
        is_filled = all(len(table.sample(at)) * 2 > len(table.spread(1000)) for at in pair)
        is_few = len(self.candidates) < 5 or not any(map(table.holds_numbers, pair))
        return is_filled and (is_few or self._overlaps.jaccard(*pair) > 0.2)

    def _without_descriptions(self) -> list[int]:
        """Drop each candidate that follows from another, as a gene's name does from its id."""
        rows, kept = self._table.spread(3000), list(self.candidates)
        values = pl.DataFrame({str(at): rows.list.get(at, null_on_oob=True) for at in kept})
        sizes = {at: values[str(at)].n_unique() for at in kept}
        repeated = [at for at in kept if sizes[at] < 0.7 * len(rows)]
        # Numbers in the last column are more often amounts than ids that words describe.
        if (last := self._free[-1]) not in self._named and self._table.holds_numbers(last):
            repeated = [at for at in repeated if at != last]
        for at in reversed(self.candidates) if len(rows) > FEW_ROWS else ():
            # A column that is named as ids follows only from another such.
            others = self._named if at in self._named else kept
            for other in set(others).intersection(kept, repeated) - {at}:
                if len(kept) > 2 and values.n_unique([str(at), str(other)]) <= 1.03 * sizes[other]:
                    kept.remove(at)
                    break
        return kept

    def _sharing_pair(self, columns: list[int]) -> Pair | None:
        """Return the only two columns that share values, other than numbers or a few codes."""
        overlaps = self._overlaps
        columns = [at for at in columns if not overlaps.is_dense(at)]
        for pair in self._ranked(columns)[:1]:
            shared = overlaps.jaccard(*pair)
            others = (overlaps.jaccard(at, pair[0]) for at in columns if at not in pair)
            is_large = 2 * max(map(overlaps.size, pair)) >= max(map(overlaps.size, self.first))
            is_clear = max(others, default=0) < shared / 2 and not self._are_equal(pair)
            if shared > 0.1 and is_large and is_clear and len(self.candidates) <= _MAX_UNASKED:
                return pair
        return None

    def _are_equal(self, pair: Pair) -> bool:
        """True if most rows would link a node to itself."""
        one, other = (self._table.spread(1000).list.get(at, null_on_oob=True) for at in pair)
        return (one == other).sum() * 2 > len(one) > FEW_ROWS

    def by_position(self) -> tuple[Pair, str | None]:
        """Without names, the first two columns are the ends, unless others share more values."""
        table, overlaps = self._table, self._overlaps
        start, middle, last = self.candidates[:3]
        leading, outer = overlaps.jaccard(start, middle), overlaps.jaccard(start, last)
        has_third_name = not table.holds_numbers(last)
        shares = leading, outer, overlaps.jaccard(middle, last)
        if has_third_name and (min(leading, outer) > 0.2 or min(shares) > 0.1):
            return self.first, "three columns name the same nodes"
        if not table.holds_numbers(middle) and is_categorical(table, middle) and outer >= leading:
            is_few = overlaps.size(middle) * 2 <= overlaps.size(last)
            if (outer > 0 or (is_few and has_third_name)) and len(self._free) <= _MAX_UNASKED:
                # Head, relation, tail.
                return (start, last), None
            is_relation = overlaps.size(middle) <= min(overlaps.size(last), FEW_ROWS)
            if has_third_name and is_relation and not any(shares):
                return (start, last), "no column has a name, and none share nodes"
        pair = self._ranked(self.candidates)[0]
        shared = overlaps.jaccard(*pair)
        is_timed, later = self._is_clock(start), overlaps.jaccard(middle, last)
        if is_timed and leading and later > 0.7 and (later > leading + 0.1 or self._is_ordered()):
            return (middle, last), f"{self.names((middle, last))} may be the ends, after a time"
        are_words = not any(map(table.holds_numbers, pair))
        if are_words and shared and not leading and table.counts_rows(start):
            return pair, None
        if (len(table.rows) < 5 and not are_words) or leading * 2 >= shared:
            return self.first, self._doubt_on_first()
        if is_timed and pair == (middle, last) and not leading:
            # Contacts are listed as time, i, j.
            return pair, None
        # Counts and ratings match some ids by chance, but relations and layers have few values.
        passed_over = min(at for at in self.first if at not in pair)
        is_few = overlaps.size(passed_over) * 2 <= min(map(overlaps.size, pair))
        is_chance = not (shared > 0.1 and is_few) and not (shared > 0.5 and not leading)
        if is_chance and all(map(table.holds_numbers, pair)):
            return self.first, self._doubt_on_first()
        return pair, f"{self.names(pair)} share their values, unlike the first two"

    def _doubt_on_first(self) -> str | None:
        """The more unnamed columns there are, the more nodes the first two must share."""
        table, n_shared = self._table, self._overlaps.n_shared(*self.first)
        if table.width > _MAX_UNASKED:
            is_clear = n_shared > 4
        else:
            is_clear = n_shared > 0 or table.width < 4 or table.holds_numbers(self.candidates[2])
        return None if is_clear else "no column has a name, and the first two share no nodes"

    def _is_ordered(self) -> bool:
        """True if the second candidate is always below the third, as in half of a matrix."""
        rows = self._table.spread(1000).list
        cells = (rows.get(at, null_on_oob=True) for at in self.candidates[1:3])
        middle, last = (column.cast(pl.Int64, strict=False) for column in cells)
        return (middle < last).all()

    def _is_clock(self, column: int) -> bool:
        numbers = self._table.sample(column).cast(pl.Int64, strict=False)
        return not numbers.has_nulls() and numbers.is_sorted() and numbers.n_unique() > FEW_ROWS

    def objection(self, pair: Pair) -> str | None:
        """Test the edges that two columns give. Return what is implausible about them."""
        table, overlaps = self._table, self._overlaps
        for at in pair:
            name = excerpt(table.name(at))
            # A bracket that never closes starts a record which the separator has cut apart.
            if table.all_match(at, r"^\{.*: .*\}$|^[\[{(][^\]})]+$"):
                raise ReadError(f"{table.source}: {name} holds records. Give each entry a column.")
            if example := self._stray_fraction(at, sum(pair) - at):
                raise ReadError(
                    f"{table.source}: {name} has numbers such as {example} among its names, as if "
                    "it held two tables. Give each a file, or choose the source and target columns."
                )
            if holds_quantities(table, at) and (table.width > 3 or overlaps.jaccard(*pair) < 0.1):
                return f"{name} would be nodes, but holds numbers such as {table.sample(at)[0]}"
            if list_separator(table, at) and not overlaps.n_shared(*pair):
                return f"{name} seems to hold lists"
            stem = table.name(at).rstrip("0123456789")
            series = [other for other in self._free if table.name(other)[:-1] == stem]
            if table.is_named and at in series and not set(series) <= set(pair):
                return f"{self.names(series[:3])} are a series of columns"
        if self._are_equal(pair):
            return "most rows would link a node to itself"
        rows = table.spread(3000).list.gather(list(pair), null_on_oob=True)
        n_ids = min(rows.list.get(side).n_unique() for side in (0, 1))
        if len(self._free) > 3 and FEW_ROWS < rows.n_unique() < min(1.3 * n_ids, len(rows) / 2):
            return f"{self.names(pair)} seem to be two names for the same things"
        if table.is_named and (doubt := self._as_node_table(pair)):
            return doubt
        if len(table.rows) < FEW_ROWS or set(pair) <= set(self._named):
            return None
        if 1 in map(overlaps.size, pair) and (table.width > 2 or table.is_named):
            return "one node would be in every row"
        if any(len(table.sample(at)) * 2 < len(table.spread(1000)) for at in pair):
            return "most rows would have only one end"
        is_star = not overlaps.n_shared(*pair) and is_key(table, pair[0])
        if is_star and not table.fraction_known(pair[1], table.column(pair[0])):
            return f"each row has its own {excerpt(table.name(pair[0]))}, as in a node table"
        return None

    def _stray_fraction(self, end: int, other: int) -> str | None:
        """Return one of several fractions among the names of an end, if the other end has none."""
        here, there = (
            cells.filter(cells.str.contains(r"^-?\d+\.\d*[1-9]$"))
            for cells in map(self._table.sample, (end, other))
        )
        is_mixed = len(here) > 4 and there.is_empty() and not self._table.holds_numbers(end)
        return here[0] if is_mixed and self._overlaps.jaccard(end, other) > 0.1 else None

    def _as_node_table(self, pair: Pair) -> str | None:
        """Object to ends that only describe the rows, as in `name, age, city` or `plant, bees`."""
        table, name = self._table, self._table.name(0)
        if table.width < 3 or table.holds_numbers(0) or not is_key(table, 0):
            return None
        if pair[0] == 0:
            is_generic = column_for("id", table.header) == 0 and not end_type(name)
            describes = is_generic and not self._overlaps.n_shared(*pair)
        else:
            describes = all(table.holds_numbers(at) and at not in self._named for at in pair)
            describes &= pair not in paired_columns(table.header) and table.all_match(0, r"^\D+$")
        return f"each row has its own {excerpt(name)}, as in a node table" if describes else None

    def names(self, columns: Iterable[int]) -> str:
        *others, last = (excerpt(self._table.name(at)) for at in columns)
        return f"{', '.join(others)} and {last}" if others else last

    def roles(self, pair: Pair) -> dict[int, str]:
        """Return the roles of the ends, and of a column beside them that looks like relations."""
        table, overlaps = self._table, self._overlaps
        roles = {pair[0]: "source", pair[1]: "target"}
        for at in self._free if table.column_with("relation") is None else ():
            is_word, is_between = not table.holds_numbers(at), pair[0] < at < pair[1] <= pair[0] + 3
            if table.is_named:
                is_placed = is_between and is_word and table.width < 5 and at not in self._named
                is_placed &= overlaps.size(at) * 2 <= max(*map(overlaps.size, pair), FEW_ROWS)
                # In `id, title, parent`, and in a column of names, the words describe a node.
                is_placed &= {"name", "title"}.isdisjoint(split_words(table.name(at)))
                is_placed &= not (has_role("id", table.name(pair[0])) and is_key(table, pair[0]))
            else:
                # Two columns that share their words describe the two ends.
                twins = (other for other in self._free if other not in (at, *pair))
                is_last = is_word and at == pair[1] + 1
                is_few = overlaps.size(at) < max(FEW_ROWS, overlaps.size(pair[0]) / 5)
                is_last &= all(overlaps.jaccard(at, other) < 0.5 for other in twins)
                is_placed = is_between or is_last or (at < pair[0] and is_few)
                # As many numbers as there are sources are a second id for those.
                n_sources = overlaps.size(pair[0])
                is_second_id = n_sources > 100 and 0.9 < overlaps.size(at) / n_sources < 1.1
                is_placed &= is_word or table.width < 5 or not is_second_id
            is_placed &= at > pair[0] or not table.counts_rows(at)
            if at in pair or not (
                is_placed and self._may_hold_ids(at) and is_categorical(table, at)
            ):
                continue
            if at in self.candidates or (is_between and overlaps.size(at) == 1):
                is_node = is_word and max(overlaps.jaccard(at, end) for end in pair) > 0.2
                return roles if is_node else roles | {at: "relation"}
        return roles

    def readings(self, best: Pair) -> list[Reading]:
        """List the likely ways to read the table, the likeliest first."""
        table, overlaps = self._table, self._overlaps
        lists = {at: mark for at in self._free if (mark := list_separator(table, at))}
        readings = []
        if best not in self._sharing(self.candidates):
            for at in [at for at in lists if at in self.candidates][:2]:
                text = f"each row is a hyperedge of the list in {self.names([at])}"
                readings.append(table.reading(text, role="hyperedges", columns={at: "member"}))
        are_numbers = all(map(table.holds_numbers, self._free[1:])) and not self._named[1:]
        is_wide_enough = table.width > 3 or (table.width == 3 and table.is_named and 0 not in best)
        if is_wide_enough and are_numbers and is_key(table, 0):
            readings.append(table.reading("it is a matrix of weights", layout="matrix"))
        if (is_series := self._has_series_of_nodes()) or self._lists_own_nodes():
            text = "each row is a node and its neighbours"
            reading = table.reading(text, layout="neighbours", header=True)
            readings.insert(0 if is_series else len(readings), reading)
        # Among many columns, one such as `country` describes an end more often than it is one.
        is_wide = len(self._free) > _MAX_UNASKED
        named = [at for at in self._named if not is_wide or table.name(at)[-2:].lower() == "id"]
        evident = [*combinations(named, 2), *self._sharing(self.candidates)]
        evident += [best] * (not table.is_named and not is_wide)
        others = (
            evident if len(evident) > (best in evident and not table.is_named) else [self.first]
        )
        for pair in list(dict.fromkeys([best, *others]))[:_MAX_PAIRS_OFFERED]:
            is_listed = table.width > 2 and set(pair) <= lists.keys()
            if readings and (is_listed or any(holds_quantities(table, at) for at in pair)):
                continue
            roles, text = self.roles(pair), f"each row joins {self.names(pair)}"
            if relations := [at for at in roles if at not in pair]:
                text += f" by the relation in {self.names(relations)}"
            if split := {at: lists[at] for at in pair if at in lists}:
                text += ", item by item"
            reading = table.reading(text, columns=roles, lists=split or None)
            is_likely = pair in evident or (len(self._free) <= 4 and not (named[1:] and evident))
            readings.append(replace(reading, is_likely=is_likely))
            if relations and table.holds_numbers(relations[0]) and not table.holds_numbers(pair[0]):
                text = f"each row joins {self.names(pair)}, weighted by {self.names(relations)}"
                readings.append(table.reading(text, columns=roles | {relations[0]: "weight"}))
            elif min(pair) == 1 and not table.is_named and table.holds_numbers(0):
                text = f"each row joins {self.names(pair)} at the time in {self.names([0])}"
                readings.append(table.reading(text, columns=roles | {0: "time"}))
        alike = [at for at in self.candidates if overlaps.jaccard(at, best[0]) > 0.1]
        members = sorted({*self._named, *(at for at in alike if not overlaps.is_dense(at))})
        is_likeliest = self._table.is_named and self._has_third_member()
        members = self.candidates if is_likeliest else members
        if 2 < len(members) <= 6 and not self._lists_own_nodes():
            text, roles = (
                f"each row is a hyperedge of {self.names(members)}",
                dict.fromkeys(members, "member"),
            )
            reading = table.reading(text, role="hyperedges", columns=roles)
            readings.insert(0 if is_likeliest and len(members) == 3 else len(readings), reading)
        return readings

    def _has_series_of_nodes(self) -> bool:
        """True if all columns but the first are like `friend 1`, `friend 2` and `friend 3`."""
        table = self._table
        stems = {re.sub(r"s?[\W_]*\d+$", "", name) for name in table.header[1:]}
        if not table.is_named or table.width < 4 or len(stems) > 1:
            return False
        (stem,) = stems
        names_nodes = len(stem) > 3 and (is_id_name(stem) or end_type(stem) is None)
        # Counts, unlike neighbours, repeat within a row.
        rows = table.spread(1000).list.slice(1).list.drop_nulls().list
        are_distinct = (rows.n_unique() == rows.len()).sum() >= 0.9 * len(rows.len())
        is_measured = holds_quantities(table, 1)
        return (names_nodes or not table.holds_numbers(1)) and are_distinct and not is_measured

    def _lists_own_nodes(self) -> bool:
        """True if the first column names each row, and the others mostly hold those names."""
        table = self._table
        if table.width < 3 or not table.is_named or table.holds_numbers(0) or not is_key(table, 0):
            return False
        nodes = self._overlaps.distinct(0)
        return all(table.fraction_known(at, nodes) >= 0.5 for at in self._free[1:])

    def _sharing(self, columns: list[int]) -> list[Pair]:
        words = [at for at in columns if not self._overlaps.is_dense(at)]
        sizes = {
            p: self._overlaps.n_shared(*p) for p in self._ranked(words) if not self._are_equal(p)
        }
        sizes = {pair: n for pair, n in sizes.items() if self._overlaps.jaccard(*pair) > 0.02}
        least = max(sizes.values(), default=0) / 2
        return [
            p for p, n in sizes.items() if n > max(least, 0.2 * min(map(self._overlaps.size, p)))
        ]
