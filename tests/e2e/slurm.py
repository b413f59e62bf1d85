"""A one-node Slurm from Debian's packages, with its own ports, key and folders, on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from harness import execute, wait_until

PATH = os.environ["PATH"] + ":/usr/sbin"
NEEDED = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "sinfo", "scancel", "scontrol")

CONFIG = """\
ClusterName=heddle
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=localhost Default=YES State=UP
"""


def free_ports(count: int) -> list[int]:
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in servers]
    for server in servers:
        server.close()
    return ports


def on_loopback() -> list[str]:
    """The daemons listen on the address of the host's name, so they get a name of their own."""
    unshare = ["unshare", "--uts", *(["--map-current-user", "--keep-caps"] * (os.getuid() != 0))]
    launcher = [*unshare, "sh", "-c", 'hostname localhost && exec "$@"', "-"]
    if execute(*launcher, "true").status == 0:
        return launcher
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("Slurm would listen on the network")
    return []


@contextmanager
def daemon(command: list[str], log: Path, env: dict[str, str]) -> Iterator[None]:
    with log.open("w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, env={**os.environ, **env})
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        print(log.read_text()[-3000:])  # pytest shows it after a failure


@contextmanager
def cluster() -> Iterator[dict[str, str]]:
    """Yields the environment that reaches it. Without Slurm the test is skipped, unless CI=true."""
    if not all(shutil.which(name, path=PATH) for name in NEEDED):
        assert os.environ.get("CI") != "true", "Slurm is not installed"
        pytest.skip("needs slurmctld, slurmd, slurm-client and munge")
    launcher = on_loopback()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for the socket
        folder.chmod(0o755)
        key = folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        user = getpass.getuser()
        config = folder / "slurm.conf"
        config.write_text(CONFIG.format(folder=folder, user=user, ports=free_ports(2)))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 would need systemd
        env = {"SLURM_CONF": str(config), "PATH": PATH}
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        munged = ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files]
        stack.enter_context(daemon(munged, folder / "munged.out", env))
        wait_until((folder / "munge.socket").exists)
        for command in (["slurmctld", "-D", "-i"], ["slurmd", "-D", "-N", "localhost"]):
            log = folder / f"{command[0]}.out"
            stack.enter_context(daemon([*launcher, *command], log, env))
            time.sleep(0.2)  # a client that finds no server waits a second or more
        wait_until(lambda: execute("sinfo", "-h", "-o", "%t", env=env).stdout == "idle\n")
        try:
            yield env
        finally:
            execute("scancel", "--user", user, env=env)
            wait_until(lambda: not execute("squeue", "-h", env=env).stdout)
