"""Workers as threads of one process, which is far quicker than starting them with torchrun."""

import threading
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import torch

from nodeloom.distributed.folder import SharedFolder
from nodeloom.distributed.run import DistributedRun
from nodeloom.distributed.team import Team
from nodeloom.utils.devices import Device

SECONDS = 120


class ThreadTeam(Team):
    """Replaces only the two methods that call torch.distributed."""

    def __init__(self, rank, barrier, summands, mail, threads):
        self.rank, self.size, self.bytes_sent = rank, barrier.parties, 0
        self.device = Device("cpu", "CPU", threads)
        self._barrier, self._summands, self._mail = barrier, summands, mail

    def sum(self, values):
        self._summands[self.rank] = torch.as_tensor(values).clone()
        self._barrier.wait()
        torch.as_tensor(values).copy_(sum(self._summands))
        self._barrier.wait()
        return values

    def _exchange(self, sends, receives):
        for tensor, peer, tag in sends:
            self._mail[self.rank, peer].put((tag, tensor.clone()))
        for tensor, peer, tag in receives:
            sent_tag, sent = self._mail[peer, self.rank].get(timeout=SECONDS)
            # NCCL would match them by their order alone.
            assert sent_tag == tag
            tensor.copy_(sent)


def on_workers(n_workers, work, threads=1):
    """Return each worker's `work(team)`."""
    shared = threading.Barrier(n_workers, timeout=SECONDS), [None] * n_workers
    mail = {(a, b): Queue() for a in range(n_workers) for b in range(n_workers)}
    teams = [ThreadTeam(rank, *shared, mail, threads) for rank in range(n_workers)]
    with ThreadPoolExecutor(n_workers) as pool:
        return list(pool.map(work, teams))


def train_on(n_workers, network, out, model="line", stop_at=None, threads=1, **settings):
    """Return the run's record, or None if it is left after `stop_at` reports."""

    def work(team):
        folder = SharedFolder(out)
        try:
            run = DistributedRun(team, folder, None if team.rank else network, model, settings)
            for number, _ in enumerate(run.train(), 1):
                if number == stop_at:
                    return None
            return run.finish(resumable=True)
        finally:
            folder.release(keep_checkpoint=stop_at is not None)

    return on_workers(n_workers, work, threads)[0]
