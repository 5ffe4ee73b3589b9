"""Measures `nodeloom train` on several workers of one thread each, over loopback. Needs Linux.

    python tests/benchmarks/workers.py speed 1 2
    python tests/benchmarks/workers.py speed 4 --set samples=20000000
    python tests/benchmarks/workers.py blogcatalog 1 2 4 --data ../shared/data
    python tests/benchmarks/workers.py yelp 1 2 4 --data ../shared/data

The numbers are those of workers, and 1 is the plain command. `speed` goes from a CSV file of
planted groups, as `scale.py` makes them, to vectors. Further flags go to `nodeloom train`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from measure import ROOT, SOURCES, mebibytes
from scale import generate, nearest_in_group, number

NODELOOM = sys.executable, "-m", "nodeloom_app"
TORCHRUN = sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(SOURCES), "GLOO_SOCKET_IFNAME": "lo"}


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def loopback_bytes():
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def train(n_workers, arguments, out):
    """Return the command's time and traffic, and each worker's peak without the file cache."""
    launcher = [*TORCHRUN, f"--nproc-per-node={n_workers}", "--no-python"] * (n_workers > 1)
    command = [*launcher, *NODELOOM, "train", *arguments, "--threads=1", "--out", out, "--json"]
    printed, peaks = out.with_suffix(".json"), {}
    out.unlink(missing_ok=True)
    started, sent = time.perf_counter(), loopback_bytes()
    with printed.open("w") as stdout, out.with_suffix(".log").open("w") as stderr:
        child = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=ENVIRONMENT)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        # A process may end while it is looked at.
        with suppress(OSError):
            for pid in children(child.pid) if launcher else [child.pid]:
                if "RssAnon" in (status := Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = max(peaks.get(pid, 0), round(mebibytes("RssAnon", status)))
        time.sleep(0.05)
    if ended[1]:
        sys.exit(f"Training failed: see {out.with_suffix('.log')}.")
    report = json.loads(printed.read_text())
    return {key: report.get(key) for key in ("nodes", "edges", "samples", "seconds")} | {
        "wall_seconds": time.perf_counter() - started,
        "cpu_seconds": ended[2].ru_utime + ended[2].ru_stime,
        "peak_mib": list(peaks.values()),
        "bytes_exchanged": report.get("bytes_exchanged", 0),
        "bytes_on_loopback": loopback_bytes() - sent,
    }


def evaluate(project, *flags):
    command = [*NODELOOM, "evaluate", project, *flags, "--json"]
    printed = subprocess.run(command, capture_output=True, env=ENVIRONMENT, check=True).stdout
    rows = json.loads(printed)["results"]
    return [row for row in rows if row["model"] == rows[0]["model"]]


def speed(n_workers, args, flags):
    edges, out = args.folder / f"edges-{args.nodes}-{args.edges}.csv", args.folder / "vectors.npz"
    if not edges.exists():
        generate(edges, args.nodes, args.edges)
    return train(n_workers, [edges, *flags], out) | {"nearest_in_group": nearest_in_group(out)}


def blogcatalog(n_workers, args, flags):
    data, out = args.data / "blogcatalog", args.folder / "blogcatalog.nodeloom"
    figures = train(n_workers, [data / "edges.csv", "--labels", data / "labels.csv", *flags], out)
    return figures | {row["metric"]: row["value"] for row in evaluate(out, "--shares=50")}


def yelp(n_workers, args, flags):
    data, out = args.data / "yelp", args.folder / "yelp.nodeloom"
    figures = train(n_workers, [data / "train.csv", "--model=pme", "--dim=64", *flags], out)
    rows = evaluate(out, "--task=links", "--test", data / "test.csv")
    return figures | {row["relation"]: row["value"] for row in rows if row["metric"] == "hits@10"}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    studies = {study.__name__: study for study in (speed, blogcatalog, yelp)}
    parser.add_argument("study", choices=studies)
    parser.add_argument("workers", type=int, nargs="+")
    parser.add_argument("--nodes", type=number, default="1M", help="a multiple of 20")
    parser.add_argument("--edges", type=number, default="10M")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/benchmarks/workers")
    args, flags = parser.parse_known_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for n_workers in args.workers:
        figures = studies[args.study](n_workers, args, flags)
        print(json.dumps({"workers": n_workers} | figures), flush=True)


if __name__ == "__main__":
    main()
