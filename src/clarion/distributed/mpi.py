"""Shards as the ranks of an MPI job. mpi4py is imported only once a launcher is known to have started several."""

from __future__ import annotations

import os
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from clarion.distributed.communicator import SHUTDOWN_SECONDS, Communicator, attributed
from clarion.errors import DeviceError, Error

__all__ = ["OPT_OUT_HINT", "launched", "run_in_ranks"]

OPT_OUT_HINT = "set CLARION_MPI=0 if each process is to run by itself"
# The variables for size and rank that Open MPI, MPICH's family and srun set. SLURM_NTASKS would not do, as Slurm
# also sets it for a batch script that is not a parallel step.
_LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_RANK",
    "PMI_SIZE": "PMI_RANK",
    "SLURM_STEP_NUM_TASKS": "SLURM_PROCID",
}
_VALUE, _ARRAY, _FAILURE, _STOPPED = range(4)  # the tags of messages
_SPIN_SECONDS = 2e-3  # how long a wait polls before it starts to sleep
_EXCHANGE_SPIN_SECONDS = 30e-3  # longer, as an exchange's arrays move only while both sides poll


def launched() -> tuple[int, int]:
    """This process's rank and the number of ranks, or (0, 1) if no launcher started it."""
    if os.environ.get("CLARION_MPI") != "0":
        for size_name, rank_name in _LAUNCHERS.items():
            size, rank = os.environ.get(size_name, ""), os.environ.get(rank_name, "")
            if size.isdecimal() and rank.isdecimal() and not (_is_from_srun(size_name) and _is_in_slurm_shell()):
                return int(rank), int(size)
    return 0, 1


def _is_from_srun(variable: str) -> bool:
    """Whether srun set this variable. It may set PMI's too, but only MPICH's launcher also sets MPI_LOCALNRANKS."""
    return variable.startswith("SLURM") or (variable.startswith("PMI") and "MPI_LOCALNRANKS" not in os.environ)


def _is_in_slurm_shell() -> bool:
    """Whether this was started from the shell of `srun --pty`, so that the step's other tasks are not running it.

    A further `srun` in that shell passes SLURM_PTY_PORT on, but gives its tasks no terminal.
    """
    task = os.environ.get("SLURM_TASK_PID")
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_PROCID") != "0" or task == str(os.getpid()):
        return False
    try:
        return Path(f"/proc/{task}/fd/0").readlink().is_relative_to("/dev/pts")
    except OSError:  # a container may hide the task
        return True


def run_in_ranks(work: Callable[[Communicator], None], report: Callable[[BaseException], int]) -> None:
    """Calls `work` for this rank.

    If any rank fails, one of them calls `report` to print why, and aborts the job with the status that it returns.
    """
    comm = _connect()
    try:
        work(comm)
        comm.allgather(None)
    except BaseException as error:
        comm.abort(error, report)


def _connect() -> _MpiCommunicator:
    rank, size = launched()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # RuntimeError if it finds no MPI library
        reason = f'{size} ranks need mpi4py ({str(error).splitlines()[0]}); run: pip install "clarion[mpi]"'
    else:
        if MPI.COMM_WORLD.size == size:
            return _MpiCommunicator(MPI)
        reason = f"{size} ranks were launched, but MPI sees {MPI.COMM_WORLD.size}; use the launcher of mpi4py's MPI"
    if rank:  # If rank 0 has the same fault, the launcher ends this one before it can repeat the message.
        time.sleep(SHUTDOWN_SECONDS / 2)
    raise DeviceError(f"{reason}, or {OPT_OUT_HINT}")


class _MpiCommunicator(Communicator):
    """A rank of an MPI job. It polls instead of blocking, because the peer that it waits for may have failed."""

    def __init__(self, mpi: Any) -> None:
        from mpi4py.util import pkl5  # which sends arrays without copying them

        self._mpi, self._world = mpi, mpi.COMM_WORLD
        self._bulk = pkl5.Intracomm(self._world)
        super().__init__(self._world.rank, self._world.size, self._world.Split_type(mpi.COMM_TYPE_SHARED).rank)
        self._failure: BaseException | None = None
        self._sending: Any = None  # keeps the sent memory alive, as a peer may read it after this rank fails

    def send(self, rank: int, value: Any) -> None:
        self._sending = self._bulk.issend(value, rank, _VALUE)
        self._wait(lambda: self._sending.test()[0])

    def receive(self, rank: int) -> Any:
        self._wait(lambda: self._world.Iprobe(rank, _VALUE))
        return self._bulk.recv(source=rank, tag=_VALUE)

    def exchange(self, sent: Mapping[int, NDArray[Any]], received: Mapping[int, NDArray[Any]]) -> None:
        world, byte = self._world, self._mpi.BYTE
        requests = [world.Irecv([array, byte], rank, _ARRAY) for rank, array in received.items()]
        in_turn = sorted(sent, key=lambda rank: (rank - self.rank) % self.size)  # so that not all start with one rank
        requests += [world.Isend([sent[rank], byte], rank, _ARRAY) for rank in in_turn]
        self._sending = requests, sent, received
        self._wait(lambda: self._mpi.Request.Testall(requests), _EXCHANGE_SPIN_SECONDS)

    def abort(self, error: BaseException, report: Callable[[BaseException], int]) -> None:
        """Ends the job. Rank 0 reports once all have closed their files; if it is stuck, the failed rank does."""
        others = [rank for rank in range(self.size) if rank != self.rank]
        is_first = self._failure is None
        failure = self._failure or self._picklable(error)
        self._notices = [self._world.isend(failure, rank, _FAILURE) for rank in others if is_first]
        if self.rank:
            self._notices.append(self._world.isend(None, 0, _STOPPED))
            # The probe keeps messages moving. Ranks give up at different times, so that one alone reports.
            timeout = SHUTDOWN_SECONDS * (2 if is_first else 4) + self.rank / 4
            _poll(lambda: self._world.Iprobe(self.rank, _STOPPED), timeout)
        else:
            _poll(lambda: all(self._world.Iprobe(rank, _STOPPED) for rank in others), SHUTDOWN_SECONDS)
        status = 1
        try:
            status = report(failure)
            for clean_up in self.on_failure:
                clean_up()
            sys.stdout.flush()
            sys.stderr.flush()
            time.sleep(0.1)  # A launcher may drop the output that it has not yet passed on.
        finally:
            self._world.Abort(status)

    def _picklable(self, error: BaseException) -> BaseException:
        """Converts any exception to one that can be sent to other ranks, and that names this rank."""
        who = f"rank {self.rank} on {self._mpi.Get_processor_name()}"
        if isinstance(error, Error | KeyboardInterrupt):
            return attributed(error, who) if self.rank else error
        return RuntimeError(f"{who}:\n{''.join(traceback.format_exception(error))}")

    def _wait(self, is_ready: Callable[[], bool], spin: float = _SPIN_SECONDS) -> None:
        def is_ready_unless_failed() -> bool:
            if self._failure is None and self._world.Iprobe(tag=_FAILURE):
                self._failure = self._world.recv(tag=_FAILURE)
            self._raise_if_failed(self._failure)
            return is_ready()

        _poll(is_ready_unless_failed, float("inf"), spin)


def _poll(is_ready: Callable[[], bool], seconds: float, spin: float = _SPIN_SECONDS) -> None:
    """Polls until ready or timed out. A long wait sleeps, to leave the cores to a CPU device and the encoder."""
    start = time.monotonic()
    while not is_ready() and (waited := time.monotonic() - start) < seconds:
        if waited > spin:
            time.sleep(min(waited / 100, 0.01))
