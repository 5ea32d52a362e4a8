"""A real Slurm of one node, with its own network namespace, sockets and folders."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from long_runs import wait_for

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge.socket,cred_expire=6
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MaxArraySize={array_size}
GresTypes=gpu
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000 Gres=gpu:2
PartitionName=main Nodes=node Default=YES MaxTime=1-00:00:00 GraceTime=60
PartitionName=urgent Nodes=node PriorityTier=2
PartitionName=closed Nodes=node State=DOWN
"""
"""`cred_expire` shortens the wait of a requeued job. Jobs in `closed` never start."""
NAMESPACE = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo ready && read -r _"


def is_available():
    return os.geteuid() == 0 and all(map(shutil.which, PROGRAMS))


@dataclass(frozen=True)
class Slurm:
    prefix: list[str]
    """Put before a command, it runs that command beside this Slurm."""

    def __call__(self, *command):
        arguments = [*self.prefix, *map(str, command)]
        return subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def queue(self, fields="%i", *selection):
        return self("squeue", "--noheader", "--array", f"--format={fields}", *selection).stdout.splitlines()

    def clear(self):
        self("scancel", "--user=root")
        wait_for(lambda: not self.queue(), pause=0.3)


@contextmanager
def running_slurm(array_size=1001):
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        _configure(home, array_size)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = stack.enter_context(subprocess.Popen(["unshare", "--net", "sh", "-c", NAMESPACE], **pipes))
        assert holder.stdout.readline() == b"ready\n", "cannot make a network namespace"
        slurm = Slurm(["nsenter", f"--net=/proc/{holder.pid}/ns/net", "env", f"SLURM_CONF={home}/slurm.conf"])

        def start(*command):
            log = stack.enter_context((home / f"{command[0]}.log").open("w"))
            daemon = subprocess.Popen(
                [*slurm.prefix, *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
        wait_for((home / "munge.socket").exists, 30)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_for(lambda: "idle" in slurm("sinfo", "--noheader", "--format=%T").stdout, 60, 0.2)
        stack.callback(slurm.clear)
        yield slurm


def _configure(home, array_size):
    host = socket.gethostname().partition(".")[0]
    (home / "slurm.conf").write_text(CONFIG.format(home=home, host=host, array_size=array_size))
    (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n")
    for number in range(2):
        (home / f"gpu{number}").symlink_to("/dev/null")
    (home / "gres.conf").write_text(f"Name=gpu File={home}/gpu[0-1]\n")
    (home / "munge.key").write_bytes(os.urandom(128))
    (home / "munge.key").chmod(0o600)
    (home / "state").mkdir()
    (home / "spool").mkdir()
