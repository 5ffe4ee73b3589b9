"""Measures one case, in a process of its own: CASE_AS_JSON FOLDER. The result goes to that folder.

Each kind of case is a function that returns the `Ways` of doing it, or else its result.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

import inputs
import studies
from cases import Case
from measure import mebibytes, vector_quality
from races import race

# The command, which then leaves its peak memory behind.
COMMAND = """
import atexit, shutil, sys
from nodeloom_app.cli.main import main
atexit.register(shutil.copyfile, "/proc/self/status", sys.argv.pop(1))
sys.exit(main())
"""
now, BRIEF = time.perf_counter, 3


class Ways(NamedTuple):
    """One job on `file`. `library` returns any figures, and `judge` makes some of printed JSON.

    `window` starts the job in a session that has opened the file, unless opening it is the job.
    """

    file: Callable[[], Path]
    library: Callable[[], dict]
    words: list
    window: Callable | None
    judge: Callable[[dict], dict] = lambda _: {}


def train(case, scratch):
    from nodeloom import Run
    from nodeloom.models.registry import MODELS
    from nodeloom.warm_up import warm_up_default_model

    model, out = MODELS[case.name], scratch / "vectors.npz"
    form = model.network_kind, model.reads_attributes
    settings = case.settings | {"dim": case.dim, "threads": case.threads, "device": "cpu"}

    def library():
        # Loads the libraries, which count towards neither the time nor the memory of a run.
        warm_up_default_model()
        tiny = Run(inputs.network("sparse-1k", *form), case.name, **settings)
        next(tiny.train())
        tiny.embedding()
        libraries, network = mebibytes("VmRSS"), inputs.network(case.input, *form)
        Path("/proc/self/clear_refs").write_text("5")
        started, run = now(), Run(network, case.name, **settings)
        last = next(each for each in run.train() if each.seconds > case.cap or run.finished)
        vectors = run.embedding().vectors
        found = {"seconds": now() - started + _seconds_left(run), "peak": mebibytes("VmHWM")}
        parameters = sum(each.nbytes for each in run.checkpoint().parameters.values())
        found |= {"needed": (parameters + _bytes_of(network)) / 2**20, "libraries": libraries}
        found |= {"done": last.fraction, "rate": last.rate, "unit": last.unit}
        return found | ({"quality": vector_quality(case.input, vectors)} if run.finished else {})

    def window(session):
        workspace = session.workspace
        workspace.form.choose_model(case.name)
        for key, value in settings.items():
            workspace.form.set(key, str(value))
        session.operations.train()

    words = ["train", "--model", case.name, "--out", out]
    words += [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return Ways(
        lambda: inputs.saved(case.input, *form),
        library,
        words,
        window,
        lambda _: {"quality": vector_quality(case.input, np.load(out)["vectors"])},
    )


def _seconds_left(run):
    """Go by the later half of the run so far, since first touches of memory slow its start."""
    last = run.history[-1]
    half = [each for each in run.history if each.seconds <= last.seconds / 2]
    done, seconds = (half[-1].done, half[-1].seconds) if half else (0, 0)
    return (last.total - last.done) * (last.seconds - seconds) / (last.done - done)


def _bytes_of(network):
    """Count the node table, the list of links, and their matrix of weights."""
    nodes, links = network.nodes, network.links
    texts = sum(8 + sys.getsizeof(text) for text in np.r_[nodes.ids, *nodes.attributes.values()])
    arrays = sum(getattr(each, "nbytes", 0) for each in vars(links).values())
    return texts + arrays + 12 * 2 * len(getattr(links, "members", links.weights))


def read(case, _):
    path, n_edges = inputs.file_of(case.input, case.name), inputs.network(case.input).n_edges

    def judge(summary):
        return {"quality": min(summary["edges"] / n_edges, 1)}

    if case.via == "networkx":
        import networkx

        reader = getattr(networkx, f"read_{case.name.replace('net', 'pajek')}", None)
        reader = reader or (lambda path: networkx.read_edgelist(path, "source", ","))
        return fastest(lambda: judge({"edges": reader(path).number_of_edges()}))
    from nodeloom import read

    read(inputs.file_of("sparse-1k", case.name))
    return Ways(lambda: path, lambda: judge(read(path).summary()), ["info"], None, judge)


def _project(case, mapped):
    """Return the path of a trained project, and that project where the library is to use it."""
    from nodeloom import Project

    path = inputs.trained(case.input, case.dim, mapped)
    return lambda: path, Project.open(path) if case.via == "library" else None


def export(case, scratch):
    from nodeloom.exporters.formats import FORMATS

    (file, project), out = _project(case, True), scratch / f"out{FORMATS[case.name].suffixes[0]}"

    def library():
        project.embedding().export(out, case.name, predictions=False)
        return {}

    words = ["export", "--out", out, "--format", case.name, "--no-predictions"]
    return Ways(file, library, words, lambda session: session.operations.export(out, case.name))


def evaluate(case, _):
    import nodeloom

    file, project = _project(case, True)
    functions = {"classify": nodeloom.classify, "links": nodeloom.evaluate_links}

    def judge(printed):
        rows = (row for row in printed["results"] if row["metric"] in ("accuracy", "auc"))
        return {"quality": next(rows)["value"]}

    def library():
        return judge({"results": functions.get(case.name, nodeloom.reconstruct)(project).rows()})

    def window(session):
        workspace = session.workspace
        from nodeloom_app.state.explore import evaluation as measures

        evaluator, measure = {
            "classify": (workspace.evaluator, measures.classification_task("10,50,90", "5")),
            "links": (workspace.link_evaluator, measures.link_task("20", False, [])),
            "reconstruct": (workspace.link_evaluator, measures.reconstruction_task),
        }[case.name]
        workspace.evaluate(evaluator, measure)

    return Ways(file, library, ["evaluate", "--task", case.name], window, judge)


def project_map(case, scratch):
    from nodeloom.projection.settings import MapSettings
    from nodeloom.warm_up import warm_up_layouts

    file, project = _project(case, case.via == "window")
    if case.name == "umap" and project:
        warm_up_layouts()

    def library():
        positions = []
        found = timed(
            lambda: positions.append(project.embedding().mapped(method=case.name).positions)
        )
        return found | {"quality": vector_quality(case.input, positions[0])}

    # Not the defaults, since the window opens with a saved map.
    other = {"pca": {"y_component": 3}, "umap": {"seed": 1}}[case.name]
    chosen = MapSettings.parse({"method": case.name, **other})
    words = ["map", "--method", case.name, "--out", scratch / "map.csv"]
    return Ways(file, library, words, lambda session: session.workspace.mapper.choose(chosen))


def ask(case, scratch):
    """`score` of the network's own edges, or `predict` for every node, as a whole command."""
    what = inputs.file_of(case.input, "csv") if case.name == "score" else "--all"
    project = inputs.trained(case.input, case.dim, mapped=True)
    return command([case.name, project, what, "--out", scratch / "out.csv"], scratch)[0]


def start(case, scratch):
    """Whole processes, as the median of five. `dimension` is what a new one adds to a run."""
    cora = inputs.DATA / "cora/edges.csv"
    small = cora if cora.exists() else inputs.file_of("sparse-1k", "csv")
    training = ["train", small, "--device", "cpu", "--out", scratch / "vectors.csv"]
    if case.name == "dimension":
        brief = [*training, "--set", "samples=1000", "--dim"]
        usual, *new = (command([*brief, dim], scratch)[0] for dim in (128, 3, 77, 333))
        return {"seconds": max(0, *(each["seconds"] - usual["seconds"] for each in new))}
    words = {"help": ["--help"], "info": ["info", small], "train": training}[case.name]
    runs = [command(words, scratch)[0] for _ in range(5)]
    return {key: median(each[key] for each in runs) for key in runs[0]}


def script(case, _):
    name, *words = case.name.split()
    line = [sys.executable, Path(__file__).with_name(f"{name}.py"), *words]
    done = subprocess.run(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return {"error" if done.returncode else "printed": done.stdout}


def timed(work):
    Path("/proc/self/clear_refs").write_text("5")
    started, found = now(), work() or {}
    return {"seconds": now() - started, "peak": mebibytes("VmHWM")} | found


def fastest(work):
    """A run of under `BRIEF` seconds is too noisy alone, so it gets the best time of three."""
    found = timed(work)
    if found["seconds"] < BRIEF:
        found["seconds"] = min(each["seconds"] for each in (found, timed(work), timed(work)))
    return found


def command(words, scratch):
    line, started = [sys.executable, "-c", COMMAND, scratch / "status", *map(str, words)], now()
    printed = subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout
    seconds, status = now() - started, (scratch / "status").read_text()
    return {"seconds": seconds, "peak": mebibytes("VmHWM", status)}, printed


def in_window(case, ways, file, finish, window):
    """A script for `window.drive`. The peak leaves out the process that runs UMAP."""
    from nodeloom_app.state.map.controller import UmapState

    workspace, faults = window.workspace, []
    workspace.notified.connect(lambda notice: notice and notice.is_error and faults.append(notice))

    def done():
        return faults or (workspace.is_idle and (case.kind != "map" or workspace.mapper.is_settled))

    yield lambda: workspace.mapper.umap_state is not UmapState.LOADING
    started = now()
    window.session.open_files([file])
    stall = yield done
    if ways.window:
        yield lambda: not workspace.trainer.runs or workspace.mapper.is_settled
        started = now()
        ways.window(window.session)
        stall = max(now() - started, (yield done))
    found = {"seconds": now() - started, "peak": mebibytes("VmHWM"), "stall": stall}
    finish({"error": faults[0].text} if faults else found)
    window.close_anyway()
    yield lambda: False


def main():
    case, scratch = Case(**json.loads(sys.argv[1])), Path(sys.argv[2])
    os.environ["NODELOOM_HOME"] = os.environ["XDG_CONFIG_HOME"] = str(scratch)
    kinds = train, read, export, evaluate, ask, start, script, race, *studies.KINDS
    measuring = {each.__name__: each for each in kinds} | {"map": project_map}

    def finish(result):
        (scratch / "result.json").write_text(json.dumps(result))

    ways = measuring[case.kind](case, scratch)
    if not isinstance(ways, Ways):
        finish(ways)
    elif inputs.just_made:
        # Once more in a new process, in which making the input has left nothing behind.
        os.execv(sys.executable, sys.orig_argv)
    elif case.via == "library":
        finish(fastest(ways.library))
    elif case.via == "command":
        found, printed = command([*ways.words, ways.file(), "--json"], scratch)
        finish(found | ways.judge(json.loads(printed)))
    else:
        from window import drive

        os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if "DISPLAY" in os.environ else "offscreen")
        file = ways.file()
        drive(None, lambda _, window: in_window(case, ways, file, finish, window))


if __name__ == "__main__":
    main()
