"""Write the table of the example "World languages", from Unicode CLDR as Babel ships it.

Run it with Babel installed: python packaging/world_example.py
"""

import csv
import gzip
import io
from collections.abc import Iterator
from pathlib import Path

from babel import Locale
from babel.core import get_global, parse_locale

TABLE = Path(__file__).parents[1] / "resources/nodeloom_resources/data/world.csv.gz"
ENGLISH = Locale("en")
# CLDR's placeholders for an unknown or unwritten one.
UNKNOWN = {"ZZ", "und", "Zzzz", "Zxxx", "XXX"}

Row = tuple[str, str, str, str, str, float]


def rows() -> Iterator[Row]:
    for code, languages in get_global("territory_languages").items():
        if code in UNKNOWN:
            continue
        territory = ENGLISH.territories[code]
        for tag, facts in languages.items():
            language, _, script, *_ = parse_locale(tag)
            if language in UNKNOWN or language not in ENGLISH.languages:
                continue
            name, percent = ENGLISH.languages[language], facts["population_percent"]
            if percent > 0:
                yield "language", name, "spoken_in", "territory", territory, percent
            if facts["official_status"] in ("official", "de_facto_official"):
                yield "language", name, "official_in", "territory", territory, 1
            script = script or parse_locale(get_global("likely_subtags").get(language, "und"))[2]
            if script in ENGLISH.scripts and script not in UNKNOWN:
                yield "language", name, "written_in", "script", ENGLISH.scripts[script], 1
        for currency, _, until, is_tender in get_global("territory_currencies").get(code, ()):
            if is_tender and until is None and currency not in UNKNOWN:
                yield "territory", territory, "pays_in", "currency", ENGLISH.currencies[currency], 1
        for zone in get_global("territory_zones").get(code, ()):
            if names := ENGLISH.meta_zones.get(get_global("meta_zones").get(zone), {}).get("long"):
                name = names.get("generic") or names["standard"]
                yield "territory", territory, "keeps_time", "time zone", name, 1


def main() -> None:
    # Sorted, so that an edge which repeats keeps its largest weight.
    edges = {row[:-1]: row[-1] for row in sorted(rows())}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["source_type", "source", "relation", "target_type", "target", "weight"])
    writer.writerows([*edge, f"{weight:g}"] for edge, weight in edges.items())
    TABLE.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))


if __name__ == "__main__":
    main()
