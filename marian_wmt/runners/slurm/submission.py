"""Submit every step that is neither done nor in the queue, linked to the jobs that make its inputs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from marian_wmt.core.errors import UserError
from marian_wmt.core.plan import Node, Plan, sharded
from marian_wmt.engine.marian import chosen
from marian_wmt.runners.observer import Observer
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.slurm import commands
from marian_wmt.runners.slurm.jobs import Jobs, SlurmJob
from marian_wmt.runners.slurm.requests import Request, Requests
from marian_wmt.runners.slurm.sbatch import sbatch
from marian_wmt.runners.slurm.task import Task


@dataclass(frozen=True)
class _Batch:
    """One call of sbatch: a step, or shards as an array."""

    nodes: Sequence[Node]
    request: Request


class Submission:
    """Making one compares the plan with the queue. Only `send` changes the queue."""

    def __init__(self, plan: Plan, folder: RunFolder, requests: Requests, cluster: commands.Cluster) -> None:
        self._plan, self._folder, self._jobs = plan, folder, Jobs(folder.path)
        if {"%", "\\", "\n"} & set(str(self._jobs.folder)):
            raise UserError(f"{folder.path}: Slurm misreads % and \\ in paths. Choose another --out.")
        self._queue = self._jobs.queue()  # first, or a job that ends in between would seem to have failed
        pending = plan.pending()
        self.pending = [plan.nodes[key] for key in pending]
        self.done = [node for key, node in plan.nodes.items() if key not in pending]
        self._unfinished = {node.folder.name for node in self.pending}
        self._earlier = self._jobs.latest(self._queue)
        self._kept = self._still_good()
        self._missing = [node for node in self.pending if node.folder.name not in self._kept]
        self._batches = list(self._batched(requests, cluster))

    def send(self, observer: Observer) -> None:
        """Replace the jobs that cannot succeed, and add the missing ones."""
        commands.cancel(self._queue.keys() - {job.id for job in self._kept.values()})
        self._jobs.folder.mkdir(exist_ok=True)
        ids = {job.step: job.id for job in self._kept.values()}
        sizes = {_array(job.id): job.siblings for job in self._kept.values()}
        for batch in self._batches:
            self._folder.stop_if_cancelled()
            inputs = sorted({self._plan.nodes[key].folder.name for node in batch.nodes for key in node.needs})
            awaited = [ids[step] for step in inputs if step in self._unfinished]
            name = f"{sharded(batch.nodes[0].name) or batch.nodes[0].name}-{batch.nodes[0].key[:8]}"
            tasks = [Task(node, self._jobs.folder.parent, batch.request, chosen()) for node in batch.nodes]
            new = sbatch(
                tasks, self._jobs.folder, name + self._jobs.tag, self._dependency(batch, awaited, sizes)
            )
            steps = {job: node.folder.name for job, node in zip(new, batch.nodes, strict=True)}
            self._jobs.note(name, steps, inputs)
            ids |= {step: job for job, step in steps.items()}
            sizes[_array(new[0])] = len(new)
        if self.pending:
            waiting = len(self.pending) - len(self._missing)
            observer.note(
                f"Submitted {len(self._missing):,} steps"
                f"{f'; {waiting:,} were in the queue already' if waiting else ''}. They need no driver."
            )

    def _still_good(self) -> dict[str, SlurmJob]:
        """The jobs in the queue that are wanted, and whose inputs are done or will be."""
        planned = {node.folder.name for node in self._plan.nodes.values()}
        in_queue = [job for job in self._earlier.values() if job.state not in ("", "COMPLETING")]
        if others := [job for job in in_queue if job.step not in planned and job.state != "PENDING"]:
            raise UserError(
                f"job {others[0].id} is running {others[0].step} for other settings in {self._folder.path}. "
                "Wait for it, stop it with `recipe cancel`, or choose another --out."
            )
        kept, assured = {}, planned - self._unfinished
        for job in in_queue:
            if job.step in planned and assured.issuperset(job.after):
                kept[job.step] = job
                assured.add(job.step)
        return kept

    def _batched(self, requests: Requests, cluster: commands.Cluster) -> Iterator[_Batch]:
        """Shards share an array if they wait for the same arrays and jobs, so none waits for a sibling."""
        numbers: dict[str, int] = {}
        groups: dict[object, tuple[int, list[Node]]] = {}
        for node in self._missing:
            awaited = frozenset(numbers[key] for key in node.needs if key in numbers)
            likeness = (sharded(node.name) or node.key, node.step.kind, node.step.resources(), awaited)
            numbers[node.key], nodes = groups.setdefault(likeness, (len(groups), []))
            nodes.append(node)
        for _, nodes in groups.values():
            request = cluster.fit(requests.of(nodes[0].step))
            for first in range(0, len(nodes), cluster.array_size):
                yield _Batch(nodes[first : first + cluster.array_size], request)

    def _dependency(self, batch: _Batch, awaited: list[str], sizes: Mapping[str, int]) -> str | None:
        counts = Counter(map(_array, awaited))
        shortened = {_array(job) if counts[_array(job)] == sizes[_array(job)] else job for job in awaited}
        earlier = [self._earlier.get(node.folder.name) for node in batch.nodes]
        conditions = {"afterok": shortened, "afterany": {job.id for job in earlier if job and job.state}}
        parts = [":".join([condition, *sorted(jobs)]) for condition, jobs in conditions.items() if jobs]
        alone = ["singleton"] if len(batch.nodes) == 1 else []  # an array's tasks would run one by one
        return ",".join(alone + parts) or None


def _array(job: str) -> str:
    return job.partition("_")[0]
