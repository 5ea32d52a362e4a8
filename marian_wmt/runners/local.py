"""Run a plan on this machine: one process per step, started as cores and GPUs come free."""

from collections import Counter
from collections.abc import Iterable
from graphlib import TopologicalSorter
from multiprocessing.connection import wait

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Node
from marian_wmt.runners.allocation import allocate
from marian_wmt.runners.observer import Observer
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.worker import Worker


def run_locally(nodes: Iterable[Node], folder: RunFolder, machine: Hardware, observer: Observer) -> None:
    """Run `nodes`, whose other inputs are done. A failure or a signal stops all, each saving its work."""
    by_key = {node.key: node for node in nodes}
    wishes = {key: node.step.resources() for key, node in by_key.items()}
    graph = TopologicalSorter({key: by_key.keys() & node.needs for key, node in by_key.items()})
    graph.prepare()
    unstarted = Counter(node.step.kind for node in by_key.values())
    ready: set[str] = set()
    workers: list[Worker] = []
    try:
        while graph.is_active():
            folder.stop_if_cancelled()
            ready.update(graph.get_ready())
            busy = [(wishes[worker.node.key], worker.hardware) for worker in workers]
            for key, share in allocate(machine, {k: wishes[k] for k in wishes if k in ready}, busy).items():
                ready.remove(key)
                unstarted[by_key[key].step.kind] -= 1
                workers.append(Worker(by_key[key], share))
                observer.started(by_key[key], str(share))
            ended = wait([worker.answer for worker in workers], timeout=0.5)
            for worker in [worker for worker in workers if worker.answer in ended]:
                workers.remove(worker)
                if problem := worker.problem():
                    raise UserError(f"step '{worker.node.name}': {problem}")
                observer.finished(worker.node, Manifest.read(worker.node.folder))
                graph.done(worker.node.key)
                if unstarted[worker.node.step.kind]:
                    worker.adopt_imports()
            observer.running([worker.node for worker in workers])
    finally:
        for worker in workers:
            worker.terminate()
        if saving := [worker.node.name for worker in workers if worker.node.step.resumes]:
            observer.note(f"Saving a checkpoint of {' and '.join(saving)}…")
        for worker in workers:
            worker.join()
