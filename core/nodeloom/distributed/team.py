"""The workers of a run, and all that they say to each other. Nothing that is sent is a pickle.

No collective waits for more than `NODELOOM_WORKER_TIMEOUT` seconds, so a machine that freezes or
loses power ends the run. Large arrays therefore travel in chunks, and long work runs in `each`.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import Tensor
from torch.distributed import PrefixStore  # type: ignore[attr-defined]
from torch.distributed.rendezvous import rendezvous

from nodeloom.distributed.schedule import Pair, holders
from nodeloom.errors import NodeloomError, SettingsError, TrainingError
from nodeloom.utils.arrays import blocks
from nodeloom.utils.devices import Device, DeviceChoice, choose_device, usable_cores

T = TypeVar("T")
# A tensor, the other worker, and a tag.
_Message: TypeAlias = tuple[Tensor, int, int]
_TIMEOUT_SECONDS, _HEARTBEAT_SECONDS = 30, 1
# Workers may start minutes apart, when each loads its libraries from a network drive.
_JOIN_TIMEOUT = timedelta(minutes=10)
_CHUNK_ITEMS = 1 << 20


class Team:
    """Every worker must make the same calls in the same order, on the thread that joined.

    `bytes_sent` counts this worker's payloads, and for a sum what a ring would send.
    """

    def __init__(self, group: Any, device: Device) -> None:
        self._group, self.device = group, device
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self.bytes_sent = 0

    def each(self, work: Callable[[], T]) -> T:
        """Do `work`, which must not communicate, and wait for the others however long they take.

        If it fails on any worker, it raises on all.
        """
        result = Future[T]()

        def run() -> None:
            try:
                if self.device.kind == "cuda":
                    # The current GPU is a property of the thread.
                    torch.cuda.set_device(_local_rank())
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)

        # A daemon, so that a worker that has lost the others ends at once.
        threading.Thread(target=run, daemon=True).start()
        while True:
            is_done = bool(wait([result], _HEARTBEAT_SECONDS).done)
            error = result.exception() if is_done else None
            state = np.zeros((2, self.size), np.int32)
            state[:, self.rank] = not is_done, error is not None
            busy, failed = self.sum(state)
            if failed.any():
                culprit = int(failed.argmax())
                # torchrun stops all workers when the first ends, so each of them says why.
                cause = str(error) if isinstance(error, NodeloomError) else repr(error)
                cause = self.share_text(cause, culprit)
                raise error or TrainingError(f"Worker {culprit} failed. {cause}")
            if not busy.any():
                return result.result()

    def first(self, work: Callable[[], T]) -> T | None:
        """Like `each`, for work that only worker 0 does. The others get None."""
        return self.each(work if self.rank == 0 else lambda: None)

    def sum(self, values: Any) -> Any:
        """Add a contiguous array or tensor up over all workers, in place, and return it."""
        for chunk in _chunks(values):
            with _as_lost_worker():
                dist.all_reduce(chunk, group=self._group)
            self.bytes_sent += 2 * chunk.nbytes * (self.size - 1) // self.size
        return values

    def share_text(self, text: str, source: int = 0) -> str:
        """Return the `text` of the worker `source`."""
        own = text.encode(errors="backslashreplace") if self.rank == source else b""
        (length,) = self.sum(np.array([len(own)]))
        encoded = self.sum(np.frombuffer(bytearray(own.ljust(length, b"\0")), np.uint8))
        return bytes(encoded).decode()

    def shift(self, sent: NDArray[Any], received: NDArray[Any], distance: int) -> int:
        """Send an array `distance` workers on around the ring, and return who sent `received`."""
        receiver, sender = (self.rank + distance) % self.size, (self.rank - distance) % self.size
        for out, into in zip(_chunks(sent), _chunks(received), strict=True):
            self._exchange([(out, receiver, 0)], [(into, sender, 0)])
        return sender

    def pass_on(self, slots: Sequence[Tensor], before: list[Pair], after: list[Pair]) -> None:
        """Move one table's partitions between the workers' `slots`, in place."""
        held, origins, destinations = before[self.rank], holders(before), holders(after)
        # NCCL has no tags, so both sides list their messages in the order of the partitions.
        leaving = sorted(p for p in held if destinations[p][0] != self.rank)
        arriving = sorted(p for p, old in zip(after[self.rank], held, strict=True) if p != old)
        for chunks in zip(*map(_chunks, slots), strict=True):
            # A partition that only changes its slot arrives as a copy.
            arrived = {
                p: chunks[origins[p][1]].clone() if p in held else torch.empty_like(chunks[0])
                for p in arriving
            }
            self._exchange(
                [(chunks[origins[p][1]], destinations[p][0], p) for p in leaving],
                [(arrived[p], origins[p][0], p) for p in arriving if p not in held],
            )
            for p, chunk in arrived.items():
                chunks[destinations[p][1]].copy_(chunk)

    def _exchange(self, sends: list[_Message], receives: list[_Message]) -> None:
        operations = [
            dist.P2POp(operation, tensor, peer, self._group, tag)
            for operation, messages in ((dist.irecv, receives), (dist.isend, sends))
            for tensor, peer, tag in messages
        ]
        with _as_lost_worker():
            for request in dist.batch_isend_irecv(operations) if operations else ():
                request.wait()
        self.bytes_sent += sum(tensor.nbytes for tensor, _, _ in sends)


@contextmanager
def join_team(choice: DeviceChoice, threads: int | None) -> Iterator[Team]:
    """Join the workers that torchrun started. By default, those of a machine share its cores."""
    timeout = _timeout()
    device = _choose_device(choice, threads or max(usable_cores() // workers_here(), 1))
    with _as_lost_worker():
        store, rank, size = next(rendezvous("env://", timeout=_JOIN_TIMEOUT))
        store = PrefixStore(_attempt(store, rank, size), store)
        dist.init_process_group("gloo", None, _JOIN_TIMEOUT, size, rank, store)
    try:
        with _as_lost_worker():
            dist.all_reduce(n_gpus := torch.tensor(int(device.kind == "cuda")))
            backend = "cpu:gloo,cuda:nccl" if n_gpus == size else "gloo"
            team = Team(dist.new_group(timeout=timeout, backend=backend), device)
        if 0 < n_gpus < size:
            raise SettingsError(
                f"Only {n_gpus.item()} of the {size} workers have a GPU. Start one worker for each "
                "GPU, or add --device cpu."
            )
        if n_gpus:
            # NCCL needs all workers in a group's first call, and `pass_on` may leave some out.
            team.sum(torch.zeros(1, device="cuda"))
        yield team
    finally:
        with suppress(RuntimeError):
            dist.destroy_process_group()


def workers_here() -> int:
    """Count the workers on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def _attempt(store: Any, rank: int, size: int) -> str:
    """Agree on a name for this start of the workers, under which to keep their addresses.

    torchrun's store outlives a restart, with the addresses of the old workers, and its count of
    restarts differs between machines. So each worker takes a ticket that no earlier one had, and
    worker 0 answers the latest tickets until all have its name.
    """
    ticket = store.add(f"nodeloom/tickets/{rank}", 1)
    if rank:
        name: str = store.get(f"nodeloom/answers/{rank}/{ticket}").decode()
        store.add(f"{name}/joined", 1)
        return name
    name, deadline = f"nodeloom/{ticket}", time.monotonic() + _JOIN_TIMEOUT.total_seconds()
    while store.add(f"{name}/joined", 0) < size - 1:
        if time.monotonic() > deadline:
            raise RuntimeError("not all workers have started")
        for other in range(1, size):
            latest = store.add(f"nodeloom/tickets/{other}", 0)
            store.set(f"nodeloom/answers/{other}/{latest}", name)
        time.sleep(0.02)
    return name


def _local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", "0"))


def _choose_device(choice: DeviceChoice, threads: int) -> Device:
    """Return this worker's own CUDA device, or else the CPU."""
    if choice == "mps":
        raise SettingsError("Several workers cannot share Apple's GPU. Set device to cpu.")
    has_gpu = choice != "cpu" and _local_rank() < torch.cuda.device_count()
    if has_gpu:
        torch.cuda.set_device(_local_rank())
    # A worker too many falls back to the CPU, and `join_team` then tells all of them.
    is_missing = choice == "cuda" and not torch.cuda.device_count()
    return choose_device(choice if has_gpu or is_missing else "cpu", threads)


def _timeout() -> timedelta:
    text = os.environ.get("NODELOOM_WORKER_TIMEOUT", str(_TIMEOUT_SECONDS))
    if not text.isdecimal() or not 2 * _HEARTBEAT_SECONDS < int(text) < 10**6:
        raise SettingsError(
            f"NODELOOM_WORKER_TIMEOUT is {text!r}. Give whole seconds, from 3 to 999,999."
        )
    return timedelta(seconds=int(text))


def _chunks(values: Any) -> list[Tensor]:
    flat = torch.as_tensor(values).view(-1)
    return [flat[items] for items in blocks(len(flat), _CHUNK_ITEMS)]


@contextmanager
def _as_lost_worker() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # Gloo starts with a place in its source code, and ends with general advice.
        cause = str(error).strip().partition("\n")[0].split("] ", 1)[-1].partition(". ")[0]
        raise TrainingError(
            f"Another worker has ended or does not answer ({cause.rstrip('.')}). The same command "
            "goes on from the last checkpoint, and torchrun's --max-restarts does so by itself."
        ) from None
