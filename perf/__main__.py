"""Times Heddle on the workloads of bench/, as whole processes.

Every contender takes its turn in each round, so that all meet the same noise, and the median
counts. The output says so if other processes used the host meanwhile.
Ratios are to the first thread count; above 1, Heddle is the faster.
`./dev perf functional` and `./dev perf sampling` compare those with timing mode instead.
`./dev perf threads`, `default`, `together` and `size` measure how Heddle scales.
`./dev perf features` times each feature through each way in, such as HIP or a replay.
`./dev perf growth` shows that many calls cost in proportion to their number.
`./dev perf reading` times the commands that read results.
`./dev perf dumps` compares --dump and --series with a plain run.
`./dev perf blas` compares a wgmma GEMM with the host's own sgemm.
"""

import argparse
import csv
import shlex
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from perf import blas, dumps, features, growth, modes, programs, reading, scaling
from perf.measure import Heddle, Job, Peer, RunError, Sample, median_of
from perf.quiet import OtherLoad
from perf.table import Column, ratios, render

Contender = Heddle | Peer
Results = Mapping[Contender, Sequence[Sample]]  # a sample for each job

FIRST_RUNS = 3


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev perf", description=__doc__)
    add = parser.add_argument
    add("--size", choices=programs.SIZES, default="small")
    add("--workloads", nargs="+", choices=programs.WORKLOADS + programs.TENSOR_WORKLOADS,
        default=programs.WORKLOADS, metavar="NAME", help="default: all that are directly in bench/")
    add("--tensor", dest="workloads", action="store_const", const=programs.TENSOR_WORKLOADS,
        help="time the workloads of bench/tensor instead")
    add("--threads", nargs="+", type=positive, default=[1, 2], metavar="N", help="default: 1 2")
    add("--rounds", type=positive, default=5, metavar="N", help="default: 5")
    add("--heddle", type=Path, default=programs.HEDDLE, metavar="PATH",
        help="the build to measure; default: build/bin/heddle")
    add("--options", type=shlex.split, default=[], metavar="TEXT",
        help="more options for heddle run, as --options='--set cu.lanes=64'")
    add("--against", type=Path, metavar="PATH", help="another build's heddle to compare with")
    add("--peer", metavar="COMMAND",
        help="another simulator to compare with. {name}, {size} and {program} are filled in, as "
        "in 'env -C DIR LD_LIBRARY_PATH=LIB ./{name} {size}'")
    add("--peer-rounds", type=positive, metavar="N",
        help="a slow peer takes part in only the first so many rounds; default: all")
    add("--peer-times", type=Path, metavar="CSV",
        help="a peer's earlier times at this size, in the columns program and cpu_seconds")
    add("--first-run", type=positive, metavar="SECONDS",
        help="also time each workload after a pause this long, in which a virtual machine may "
        "take back the memory that makes repeated runs fast")
    add("--instructions", action="store_true",
        help="count host instructions with callgrind, once, on one thread, instead of timing")
    arguments = parser.parse_args()
    if arguments.instructions:
        if arguments.peer or arguments.peer_times:
            parser.error("--instructions compares only builds of Heddle")
        arguments.threads, arguments.rounds = [1], 1
    return arguments


def read_peer_times(path: Path, names: Sequence[str]) -> list[float]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        times = {row.get("program"): row.get("cpu_seconds") for row in csv.DictReader(file)}
    try:
        seconds = [float(times.get(name) or 0) for name in names]
    except ValueError as error:
        raise RunError(f"{path}: {error}") from error
    for name, value in zip(names, seconds):
        if not value > 0:
            raise RunError(f"{path}: no row has program {name} and a positive cpu_seconds")
    return seconds


def build_jobs(names: Sequence[str], size: str) -> list[Job]:
    with ThreadPoolExecutor(4) as pool:
        built = pool.map(programs.build_bench, names)
        return [Job(name, program, size) for name, program in zip(names, built)]


def race(contenders: Sequence[Contender], jobs: Sequence[Job], rounds: int,
         peer_rounds: int) -> Results:
    """Keeps the median cost and the most memory. One build must give one digest for a job."""
    samples: dict[tuple[Contender, Job], list[Sample]] = defaultdict(list)
    digests: dict[tuple[Path, Job], str] = {}
    for number in range(1, rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr)
        due = [each for each in contenders if number <= peer_rounds or not isinstance(each, Peer)]
        for job in jobs:
            if len(due) > 1:  # or the first would pay for pages that the others find at hand
                due[0].measure(job)
            for contender in due:
                sample = contender.measure(job)
                samples[contender, job].append(sample)
                if isinstance(contender, Heddle):
                    if digests.setdefault((contender.path, job), sample.digest) != sample.digest:
                        raise RunError(f"{contender.path} gave two digests for {job.name}")
    return {each: [median_of(samples[each, job]) for job in jobs] for each in contenders}


def time_first_runs(heddle: Heddle, jobs: Sequence[Job], pause: int) -> list[float]:
    def after_pause(job: Job) -> float:
        time.sleep(pause)
        return heddle.measure(job).cost

    return [statistics.median(after_pause(job) for _ in range(FIRST_RUNS)) for job in jobs]


def own_columns(samples: Sequence[Sample], instructions: bool) -> list[Column]:
    work = Column("warp instr.", "{:,.0f}", [s.warp_instructions for s in samples])
    if instructions:
        return [
            work,
            Column("host instr.", "{:,.0f}", [s.cost for s in samples]),
            Column("per warp instr.", "{:,.1f}", [s.cost / s.warp_instructions for s in samples]),
        ]
    return [
        work,
        Column("seconds", "{:.3f}", [s.cost for s in samples]),
        Column("M instr./s", "{:.2f}", [s.warp_instructions / s.cost / 1e6 for s in samples]),
        Column("peak MiB", "{:.0f}", [s.peak_mib for s in samples]),
    ]


def compare(arguments: argparse.Namespace) -> None:
    names = arguments.workloads
    options = tuple(arguments.options)
    base, *threaded = (
        Heddle(arguments.heddle.absolute(), threads, options, arguments.instructions)
        for threads in arguments.threads
    )
    rivals: dict[str, Contender] = {}
    if arguments.against:
        rivals["vs other"] = replace(base, path=arguments.against.absolute())
    if arguments.peer:
        rivals["vs peer"] = Peer(arguments.peer)
    peer_times = read_peer_times(arguments.peer_times, names) if arguments.peer_times else []

    jobs = build_jobs(names, arguments.size)
    peer_rounds = min(arguments.peer_rounds or arguments.rounds, arguments.rounds)
    results = race([base, *threaded, *rivals.values()], jobs, arguments.rounds, peer_rounds)
    costs = {contender: [s.cost for s in samples] for contender, samples in results.items()}

    columns = own_columns(results[base], arguments.instructions)
    columns += [ratios(f"{t.threads} threads", costs[base], costs[t], 3) for t in threaded]
    columns += [ratios(title, costs[rival], costs[base], 3) for title, rival in rivals.items()]
    if peer_times:
        columns.append(ratios("vs table*", peer_times, costs[base], 3))
    if arguments.peer:
        columns.append(Column("peer seconds", "{:.1f}", costs[rivals["vs peer"]]))
    if arguments.first_run:
        first = time_first_runs(base, jobs, arguments.first_run)
        columns.append(Column("first run", "{:.3f}", first))
        if arguments.peer:
            columns.append(ratios("first vs peer", costs[rivals["vs peer"]], first, 0))
    print(f"size {arguments.size}, --threads {base.threads}, medians of {arguments.rounds}")
    print(render(names, columns))
    if arguments.peer and peer_rounds < arguments.rounds:
        print(f"the peer's times are medians of {peer_rounds}")
    if peer_times:
        print(f"* from {arguments.peer_times}: not measured in this run")
    if arguments.against:
        pairs = zip(names, results[base], results[rivals["vs other"]])
        changed = [name for name, ours, theirs in pairs if ours.digest != theirs.digest]
        print(f"digests that differ from the other build's: {' '.join(changed) or 'none'}")


def main() -> int:
    load = OtherLoad()
    try:
        if sys.argv[1:2] and sys.argv[1] in modes.FASTER:
            modes.compare(sys.argv[1:])
        elif sys.argv[1:2] and sys.argv[1] in scaling.MEASURES:
            scaling.compare(sys.argv[1:])
        elif sys.argv[1:2] == ["features"]:
            features.compare(sys.argv[2:])
        elif sys.argv[1:2] == ["growth"]:
            growth.compare(sys.argv[2:])
        elif sys.argv[1:2] == ["blas"]:
            blas.compare(sys.argv[2:])
        elif sys.argv[1:2] == ["dumps"]:
            dumps.compare(sys.argv[2:])
        elif sys.argv[1:2] == ["reading"]:
            reading.compare(sys.argv[2:])
        else:
            compare(parse_arguments())
    except (RunError, programs.BuildError, OSError) as error:
        print(f"perf: {error}", file=sys.stderr)
        return 1
    print(load.verdict(), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
