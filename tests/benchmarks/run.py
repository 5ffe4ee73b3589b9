"""The benchmark: times, peak memory and quality of everything, beside peers. It needs Linux.

Each case runs in a new process. Its id is KIND/NAME/INPUT/VIA/dDIMENSION/tTHREADS.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from measure import ROOT, SOURCES

PAGE = ROOT / "docs/performance.md"
FIGURES = re.compile(r"(?s)(?<=<!-- figures -->\n).*(?=\n<!-- end of figures -->)")
# Beyond its cap, a case has this long to make its input, set up and finish.
GRACE_SECONDS = 900


def measure(case, folder):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        result, log = Path(scratch, "result.json"), Path(scratch, "log")
        line = [sys.executable, Path(__file__).with_name("child.py"), json.dumps(asdict(case))]
        with log.open("w") as out:
            child = subprocess.Popen([*line, scratch], stdout=out, stderr=out, process_group=0)
        try:
            child.wait(case.cap + GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return {"error": "out of time"}
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        if result.exists():
            return json.loads(result.read_text())
        return {"error": log.read_text()[-3000:].strip() or f"exit status {child.returncode}"}


def machine():
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    return f"{len(os.sched_getaffinity(0))} cores of {processor or os.uname().machine}"


def parse(presets):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", metavar="PATTERN", help="only cases whose id matches any of these")
    add("--preset", choices=presets, default="standard")
    add("--skip", metavar="PATTERN", help="no cases whose id matches this")
    add("--cap", type=float, help="seconds after which training is cut off and extrapolated")
    add("--list", action="store_true", help="print the ids, and run nothing")
    add("--out", type=Path, default=ROOT / "build/benchmarks", help="for results.json and .md")
    add("--resume", action="store_true", help="keep the results there, and run what they lack")
    add("--again", action="store_true", help="keep them, but run the chosen cases again")
    add("--docs", action="store_true", help=f"also put the tables into {PAGE.name}")
    return parser.parse_args()


def main():
    import inputs
    import report
    from cases import PRESETS

    args = parse(PRESETS)
    planned = PRESETS[args.preset]()
    cases = [
        replace(case, cap=args.cap or case.cap)
        for case in planned
        if re.search("|".join(args.filters), case.id)
        and not (args.skip and re.search(args.skip, case.id))
        and (not case.input or inputs.is_planted(case.input) or (inputs.DATA / case.input).exists())
    ]
    if args.list or not cases:
        return print(*(case.id for case in cases), sep="\n") if cases else "No case matches."
    # So that the case under way is ended too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["PYTHONPATH"] = os.pathsep.join(SOURCES)
    warm_up = "from nodeloom.warm_up import warm_up_training; warm_up_training()"
    subprocess.run([sys.executable, "-c", warm_up], check=True)

    args.out.mkdir(parents=True, exist_ok=True)
    path, results = args.out / "results.json", {}
    if (args.resume or args.again) and path.exists():
        results = {each["id"]: each for each in json.loads(path.read_text())["results"]}
    places = {case.id: place for place, case in enumerate(planned)}

    def write():
        rows = sorted(results.values(), key=lambda each: places.get(each["id"], len(places)))
        keys = "target", "case", "figure", "met"
        verdicts = [dict(zip(keys, each, strict=True)) for each in report.verdicts(rows)]
        path.write_text(json.dumps({"machine": machine(), "results": rows, "verdicts": verdicts}))
        text = f"Preset `{args.preset}`, on {machine()}.\n\n{report.markdown(rows)}\n"
        path.with_suffix(".md").write_text(text)
        return text

    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            if args.again or "error" in results.get(case.id, {"error": "not yet run"}):
                results[case.id] = found = {"id": case.id, **asdict(case), **measure(case, folder)}
                print(case.id, found.get("error", found.get("seconds", "")), file=sys.stderr)
                write()
    print(text := write())
    if args.docs:
        PAGE.write_text(FIGURES.sub(lambda _: text, PAGE.read_text()))
    return int(any("error" in results[case.id] for case in cases))


if __name__ == "__main__":
    sys.exit(main())
