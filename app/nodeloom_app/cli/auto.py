"""The search of `nodeloom train --model auto`: its bar, and its leaderboard."""

import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm

from nodeloom.auto.leaderboard import Entry, Leaderboard
from nodeloom_app.cli.console import print_columns


def follow_search(boards: Iterator[Leaderboard], is_stopped: Callable[[], bool]) -> None:
    """Show each figure as it comes in, above a bar of the budget, until the end or a stop."""
    shown: list[Entry] = []
    with tqdm(total=1, bar_format="{l_bar}{bar}|", leave=False) as bar:
        for board in boards:
            for entry in board.entries:
                if entry not in shown:
                    shown.append(entry)
                    bar.write(f"{entry.name}: {board.format(entry)}", sys.stderr)
            bar.set_description_str(board.activity, refresh=False)
            bar.update(board.fraction - bar.n)
            if is_stopped():
                break


def print_leaderboard(board: Leaderboard) -> None:
    rows = [[f"On {board.validation}", "", board.metric, "Seconds"]]
    for entry in board.entries:
        role = "chosen" if entry is board.chosen else "baseline" * (entry.model is None)
        rows.append([entry.name, role, board.format(entry), f"{entry.seconds:.1f}"])
    print_columns(rows, n_texts=2)
