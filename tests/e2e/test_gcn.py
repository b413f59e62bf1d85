"""Programs on the gcn preset, and the traces and page counts that a user asks for."""

import re
from pathlib import Path

import pytest

from harness import build, simulate
from perf.programs import WORKLOADS
from test_programs import CASES, UNORDERED

GCN = ["--gpu", "gcn"]
NEEDS_MORE_LDS = "generic_pointers"
SOURCES = [f"bench/{name}.cu" for name in WORKLOADS] + [
    f"tests/cuda/{name}.cu" for name in CASES if name != NEEDS_MORE_LDS
]
HOSTS = (
    ["--threads", 1, "--window", 1, "--memory", "serial"],
    ["--threads", 3, "--memory", "sharded"],
)
RACES = "tests/cuda/races.cu"


@pytest.mark.parametrize("source", SOURCES)
def test_program_passes_with_one_digest(source):
    one, other = (simulate(build(source), options=[*GCN, *host]).passed() for host in HOSTS)
    if Path(source).stem not in UNORDERED:
        assert (one.stdout, one.json["digest"]) == (other.stdout, other.json["digest"])
    for counters in (kernel["counters"] for kernel in one.json["kernels"] if kernel["finished"]):
        hits = (counters[f"tlb.{level}_hits"] for level in ("l1", "l2", "l3", "page_table"))
        assert sum(hits) == counters["tlb.requests"]
        assert counters["cu.acquires"] == counters["cu.releases"] == counters["cu.blocks"]


def test_translation_and_fetch_work_on_v100():
    settings = {"tlb.mode": "timed", "fetch.mode": "timed"}
    runs = [simulate(build(RACES), options=host, settings=settings).passed() for host in HOSTS]
    assert runs[0].json["digest"] == runs[1].json["digest"]
    kernel = runs[0].json["kernels"][0]
    assert kernel["counters"]["tlb.walks"] and kernel["counters"]["fetch.misses"]
    assert sum(kernel["histograms"]["fetch.instructions"]) == kernel["counters"]["fetch.requests"]


def test_page_counts_have_a_file_for_each_cu(tmp_path):
    folder = tmp_path / "page counts"
    run = simulate(build("bench/triad.cu"), options=[*GCN, "--page-counts", folder]).passed()
    assert {file.name for file in folder.iterdir()} == {f"cu{cu}.csv" for cu in range(64)}
    lanes = 0
    for file in folder.iterdir():
        header, *rows = file.read_text().splitlines()
        assert header == "page, wavefront accesses, workitem accesses"
        assert rows and all(re.fullmatch("[0-9a-f]+000,[0-9]+,[0-9]+", row) for row in rows)
        assert rows == sorted(rows, key=lambda row: int(row.split(",")[0], 16))
        lanes += sum(int(row.split(",")[2]) for row in rows)
    elements = 448_000
    assert lanes == 3 * elements == run.json["kernels"][0]["counters"]["tlb.requests"]


def test_trace_filters_select_lines_and_change_nothing():
    def trace(*options):
        run = simulate(build(RACES), options=[*GCN, "--quiet", *options]).passed()
        return run.stderr.splitlines(), run.json["digest"]

    whole, digest = trace("--trace", "all", "--threads", 1)
    cycles = [int(line.split()[0]) for line in whole]
    assert cycles == sorted(cycles)
    first, last = cycles[len(cycles) // 20], cycles[len(cycles) // 2]
    wanted = [
        line
        for line, cycle in zip(whole, cycles)
        if first <= cycle <= last and re.match(r"\d+ cu[23] (tlb|sync):", line)
    ]
    assert wanted
    filters = ["--trace", "tlb,sync", "--trace-cus", "2-3", "--trace-cycles", f"{first}-{last}"]
    assert trace(*filters, "--threads", 3) == (wanted, digest)
    assert trace() == ([], digest)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--trace", "tlb,tbl"], "no category 'tbl'; there are all, ports, tlb"),
        (["--trace-cycles", "9-3"], "a range such as 4-7, not '9-3'"),
        (["--trace-cus", "two"], "a range such as 4-7, not 'two'"),
        (["--page-counts", "pages"], "counting pages needs tlb.mode"),
        (["--set", "tlb.prefetch_depth=2"], "tlb.prefetch_depth needs tlb.mode"),
        ([*GCN, "--set", "tlb.page_kib=12"], "tlb.page_kib must be a power of two"),
        ([*GCN, "--set", "tlb.l1_entries=48"], "does not divide into sets of tlb.l1_ways = 32"),
    ],
)
def test_bad_request_is_refused_before_the_program_starts(options, message):
    assert simulate("echo", "started", options=options).refused(message).stdout == ""
