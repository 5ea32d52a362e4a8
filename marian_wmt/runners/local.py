"""Run a plan on this machine: one process per step, started as cores and GPUs come free."""

import multiprocessing
import os
import signal
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Protocol

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Node
from marian_wmt.core.processes import stop_with_parent
from marian_wmt.runners.allocation import allocate
from marian_wmt.runners.worker import work


class Observer(Protocol):
    """Is told what the runner does."""

    def started(self, node: Node, hardware: Hardware) -> None: ...

    def running(self, nodes: list[Node]) -> None: ...

    def finished(self, node: Node, manifest: Manifest) -> None: ...

    def stopping(self, nodes: list[Node]) -> None: ...


@dataclass(frozen=True)
class _Worker:
    node: Node
    hardware: Hardware
    process: BaseProcess
    answer: Connection


def run_locally(nodes: Iterable[Node], machine: Hardware, observer: Observer) -> None:
    """Run `nodes`, whose other inputs are done. A failure or a signal stops all, each saving its work."""
    by_key = {node.key: node for node in nodes}
    graph = TopologicalSorter({key: by_key.keys() & node.needs for key, node in by_key.items()})
    graph.prepare()
    ready: set[str] = set()
    workers: list[_Worker] = []
    try:
        while graph.is_active():
            ready.update(graph.get_ready())
            wishes = {key: node.step.resources() for key, node in by_key.items() if key in ready}
            busy = [(worker.node.step.resources(), worker.hardware) for worker in workers]
            for key, hardware in allocate(machine, wishes, busy).items():
                ready.remove(key)
                workers.append(_start(by_key[key], hardware))
                observer.started(by_key[key], hardware)
            ended = wait([worker.answer for worker in workers], timeout=0.5)
            for worker in [worker for worker in workers if worker.answer in ended]:
                workers.remove(worker)
                observer.finished(worker.node, _collect(worker))
                graph.done(worker.node.key)
            observer.running([worker.node for worker in workers])
    finally:
        for worker in workers:
            worker.process.terminate()
        observer.stopping([worker.node for worker in workers])
        for worker in workers:
            worker.process.join()


def _start(node: Node, hardware: Hardware) -> _Worker:
    context = multiprocessing.get_context("fork")  # the driver has no threads, and a fork costs no imports
    answer, reply = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(node, hardware, os.getpid(), reply))
    process.start()
    reply.close()
    return _Worker(node, hardware, process, answer)


def _serve(node: Node, hardware: Hardware, driver: int, reply: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # the driver turns these into one SIGTERM
    stop_with_parent(driver)
    reply.send(work(node, hardware))  # a pipe carries the message even when the disk is full


def _collect(worker: _Worker) -> Manifest:
    try:
        problem = worker.answer.recv()
    except EOFError:
        problem = "its process was killed, perhaps for lack of memory. Run the same command again."
    worker.answer.close()
    worker.process.join()
    if problem:
        raise UserError(f"step '{worker.node.name}': {problem}")
    return Manifest.read(worker.node.folder)
