"""Managed memory pages as docs/unified-memory.md says, and may be larger than the GPU's memory."""

import functools
import json
import os
import random
import signal

import pytest

from harness import ROOT, build, build_hip, execute, heddle, simulate
from perf.programs import PLAIN_FLAGS
from test_checkpoints import TERMINATED, Job

SOURCE = "tests/cuda/probes/unified_memory.cu"
KIB, MIB, PAGE = 1 << 10, 1 << 20, 64 << 10
GIB_IN_KIB = 1 << 20
SMALL = {"gpu.cus": 2, "l2.slices": 4, "l2.size_kib": 256}
PAGED = {**SMALL, "uvm.mode": "paged"}
# The default GPU's clock and host link, and the default time to handle a batch.
BATCH_CYCLES, BYTES_PER_CYCLE = 45 * 1380, 12350 / 1380
# Four blocks of one page fit, beside the program's few bytes of device memory.
CRAMPED = {"gpu.memory_mib": 1, "uvm.block_kib": 64}
BALLAST = "device:760"


def simulated(steps, *options, settings=PAGED, program=None):
    program = program or build(SOURCE, flags=[*PLAIN_FLAGS, "-lcuda"])
    options = options if "--threads" in options else ("--threads", 1, *options)
    return simulate(program, *steps.split(), options=options, settings=settings).passed()


def figures(report):
    """For each kernel, its cycles and those of its uvm counters that are not 0."""
    return [
        {key[4:]: n for key, n in one["counters"].items() if key.startswith("uvm.") and n}
        | {"cycles": one["cycles"]}
        for one in report["kernels"]
    ]


@functools.cache
def cached(steps, *changes):
    return figures(simulated(steps, settings={**PAGED, **dict(changes)}).json)


def last(steps, extra=None, **uvm):
    """The last kernel's figures. Keywords are options of the uvm section."""
    changes = {**(extra or {}), **{f"uvm.{key}": value for key, value in uvm.items()}}
    return cached(steps, *changes.items())[-1]


def counts(kernel):
    return {key: value for key, value in kernel.items() if "cycles" not in key}


def replayed(recording, *options):
    result = recording.with_suffix(".json")
    run = heddle("replay", "--json", result, *options, recording)
    assert run.status == 0, run.stderr
    return json.loads(result.read_text())


def resumed(recording, report, stops):
    """Returns the digest of a replay that is stopped so often, at even steps of its cycles."""
    job, end = Job(recording, None, recording.parent), report["kernels"][-1]["start_cycle"]
    for _ in range(stops):
        run = job.run(every=f"{end // (stops + 1)}cycles", pending=signal.SIGTERM)
        assert run.status == TERMINATED, run.stderr
    assert job.run(every="1h").status == 0
    return json.loads(job.report.read_text())["digest"]


# Faults


def test_a_fault_costs_the_drivers_time_and_the_links():
    steps = "new:256 host_write walk"
    paged, resident = last(steps, prefetcher="none"), last(steps, mode="resident")
    assert counts(resident) == {}
    assert counts(paged) == {"faults": 4, "batches": 4, "bytes_to_gpu": 4 * PAGE}
    added = paged["cycles"] - resident["cycles"]
    assert added == pytest.approx(4 * (BATCH_CYCLES + 1490 + PAGE / BYTES_PER_CYCLE), rel=0.005)
    assert paged["batch_cycles"] == pytest.approx(added, rel=0.005)
    faster = last(steps, prefetcher="none", fault_ns=20000)
    assert paged["cycles"] - faster["cycles"] == pytest.approx(4 * 25 * 1380, rel=0.01)


def test_the_summary_has_a_line_on_paging():
    line = "paging  4 faults, 0 of them after eviction; 262 kB to the GPU, 0"
    assert line in simulated("new:256 host_write sum").stderr
    assert "paging" not in simulated("new:256 host_write sum", settings=SMALL).stderr


def test_a_long_fault_is_no_deadlock():
    assert last("new:64 increment", fault_ns=10_000_000)["cycles"] > 10_000 * 1380


def test_pages_that_were_never_used_come_with_no_transfer():
    assert counts(last("new:256 sum")) == {"faults": 4, "batches": 1}


def test_faults_that_come_together_share_a_batch():
    steps = "new:512 host_write sum"
    together, apart = last(steps, prefetcher="none"), last(steps, prefetcher="none", batch_faults=2)
    assert (together["faults"], together["batches"]) == (8, 1)
    assert (apart["faults"], apart["batches"]) == (8, 4)
    assert apart["cycles"] - together["cycles"] == pytest.approx(3 * BATCH_CYCLES, rel=0.05)


def test_smaller_pages_fault_more_and_move_less():
    small = last("new:256 host_write sum:0:8", prefetcher="none", page_kib=4)
    assert counts(small) == {"faults": 2, "batches": 1, "bytes_to_gpu": 8 * KIB}


def test_a_program_with_no_managed_memory_is_timed_as_before():
    program = build("bench/bfs.cu")
    paged, resident = (simulated("small", settings=s, program=program) for s in (PAGED, SMALL))
    assert paged.json["digest"] == resident.json["digest"]


def test_the_tree_prefetcher_doubles_its_reach_along_a_walk():
    """Pages 0, 1 and 2 fault, and then 4, 8 and 16, each of which tips its half of the tree."""
    steps = "new:2048 host_write walk"
    expected = {"faults": 6, "batches": 6, "prefetched_pages": 26, "bytes_to_gpu": 2 * MIB}
    assert counts(last(steps)) == expected
    assert last(steps, prefetch_percent=100)["faults"] == 32
    assert last(steps, prefetch_percent=0)["faults"] == 1
    assert last(steps, prefetch_percent=0, block_kib=512)["faults"] == 4
    assert last("new:2048 host_write sum:0:1")["bytes_to_gpu"] == PAGE


@pytest.mark.parametrize("kib", [256, 190 * GIB_IN_KIB])
def test_a_cache_prefetches_only_within_the_page(kib):
    """Each KiB's first line is read. In the last KiB of a page, only seven lines follow it."""
    ahead = {"l1.prefetcher": "next_line", "l1.prefetch_degree": 16, "uvm.page_kib": 4}
    run = simulated(f"new:{kib} sum:3:4", settings={**PAGED, **ahead})
    assert run.json["kernels"][-1]["counters"]["l1.prefetches"] == 7 * 4  # sectors


# The host, and copies


RETURNED = {"host_faults": 1, "bytes_to_host": PAGE, "faults": 1, "batches": 1}


@pytest.mark.parametrize(
    "step", ["host_read:70:71", "host_write:70:71", "system_call:70", "host_function:70"]
    + ["copy_out:70:71"]
)
def test_what_the_host_uses_goes_back_to_it(step):
    assert counts(last(f"new:256 increment {step} sum")) == {**RETURNED, "bytes_to_gpu": PAGE}


@pytest.mark.parametrize(
    "steps",
    ["", "poll:150", "device:64", "free new:256 prefetch", "host_read prefetch sum"],
)
def test_pages_stay_on_the_gpu_while_the_host_leaves_them_alone(steps):
    assert counts(last(f"new:256 increment {steps} sum")) == {}


def test_a_managed_variable_pages_too():
    kernel = last("variable increment host_read sum")
    assert kernel["bytes_to_host"] == kernel["bytes_to_gpu"] == PAGE


def test_a_copy_or_a_fill_leaves_its_target_on_the_gpu():
    assert counts(last("new:256 host_write copy_in sum")) == {}
    assert counts(last("new:256 host_write copy_in:0:65 sum:0:128")) == {"bytes_to_gpu": PAGE}
    assert counts(last("new:256 host_write zero sum")) == {"bytes_to_gpu": 4 * PAGE}


# Prefetches and advice


@pytest.mark.parametrize("step", ["prefetch", "driver_prefetch", "graph_prefetch"])
def test_a_prefetch_takes_the_links_time_in_place_of_faults(step):
    report = simulated(f"new:4096 host_write sum:0:1 host_read {step} sum:0:256").json
    first, second = report["kernels"]
    assert second["counters"]["uvm.faults"] == 0 and report["warnings"] == []
    assert second["counters"]["uvm.bytes_to_gpu"] == 4 * MIB
    gap = second["start_cycle"] - first["start_cycle"] - first["cycles"]
    assert gap == pytest.approx(4 * MIB / BYTES_PER_CYCLE, rel=0.03)


def test_a_prefetch_to_the_host_spares_it_its_faults():
    kernel = last("new:256 increment prefetch_back host_read sum")
    assert "host_faults" not in kernel and kernel["bytes_to_host"] == 4 * PAGE


@pytest.mark.parametrize("advice", ["read_mostly", "driver_read_mostly"])
def test_read_mostly_pages_have_two_copies_until_one_is_written(advice):
    shared = f"new:256 host_write {advice} sum host_read"
    assert counts(last(f"{shared} sum")) == {}
    written = {"host_faults": 1, "faults": 1, "batches": 1, "bytes_to_gpu": PAGE}
    assert counts(last(f"{shared} host_write:0:1 sum")) == written
    assert counts(last(f"{shared} increment")) == {"faults": 4, "batches": 1}
    assert last(f"{shared} not_read_mostly host_read sum")["faults"] == 4


def test_pages_that_prefer_the_host_are_mapped_there():
    start = "new:256 host_write prefer_host walk"
    assert counts(last(start)) == {"faults": 4, "batches": 4, "remote_requests": 4}
    again = last(f"{start} host_write walk")
    assert counts(again) == {"remote_requests": 4}
    slower = last(f"{start} host_write walk", remote_ns=3000)
    assert slower["cycles"] - again["cycles"] == pytest.approx(4 * 2 * 1380, rel=0.02)
    assert last(f"{start} prefer_neither walk")["bytes_to_gpu"] == 4 * PAGE
    assert counts(last(f"{start} prefetch walk")) == {"bytes_to_gpu": 4 * PAGE}


def test_the_first_use_of_a_block_that_prefers_the_gpu_brings_all_of_it():
    assert last("new:2048 walk")["faults"] == 6
    assert last("new:2048 prefer_gpu walk")["faults"] == 1


def test_pages_accessed_by_the_gpu_are_mapped_with_no_fault():
    start = "new:256 host_write accessed_by"
    assert counts(last(f"{start} increment")) == {"remote_requests": 3 * 256}
    assert last(f"{start} not_accessed_by sum")["faults"] == 4


def test_hip_has_the_same_paging():
    steps = "new:256 host_write sum host_read:0:1 prefetch sum read_mostly host_read sum"
    run = simulated(steps, settings={"uvm.mode": "paged"}, program=build_hip(SOURCE))
    assert [counts(kernel) for kernel in figures(run.json)] == [
        {"faults": 4, "batches": 1, "bytes_to_gpu": 4 * PAGE},
        {"host_faults": 1, "bytes_to_host": PAGE, "bytes_to_gpu": PAGE},
        {"host_faults": 4, "bytes_to_host": 4 * PAGE},
    ]


# Eviction


def touches(*pages):
    return " ".join(f"sum:{64 * page}:{64 * page + 1}" for page in pages)


def test_a_loop_that_fits_evicts_nothing_and_a_larger_one_everything():
    assert counts(last(f"{BALLAST} new:256 walk walk", CRAMPED)) == {}
    kernel = last(f"{BALLAST} new:320 walk walk", CRAMPED)
    assert kernel["refaults"] == kernel["evicted_pages"] == 5
    assert kernel["bytes_to_host"] == kernel["bytes_to_gpu"] == 5 * PAGE
    clean = last(f"{BALLAST} new:320 host_write read_mostly walk walk", CRAMPED)
    assert clean["evicted_pages"] == 5 and "bytes_to_host" not in clean


@pytest.mark.parametrize("policy, victim", [("fifo", 0), ("lru", 1), ("lfu", 2)])
def test_each_policy_evicts_its_own_victim(policy, victim):
    """Block 0 came first, block 1 was used longest ago, and block 2 was used least."""
    steps = f"{BALLAST} new:320 {touches(0, 1, 1, 2, 3, 3, 0, 4)}"
    others = touches(*(page for page in range(4) if page != victim))
    changes = *CRAMPED.items(), ("uvm.eviction", policy)
    kernels = cached(f"{steps} {others} {touches(victim)}", *changes)
    assert [kernel.get("refaults", 0) for kernel in kernels[-4:]] == [0, 0, 0, 1]


def test_random_eviction_keeps_part_of_a_loop():
    kernel = last(f"{BALLAST} new:320 walk walk walk", CRAMPED, eviction="random")
    assert 0 < kernel["refaults"] < 5


def test_device_memory_pushes_managed_pages_out():
    run = simulated("new:2048 prefetch free_mib device:3000 sum:0:1 free_mib",
                    settings={**PAGED, "gpu.memory_mib": 4, "uvm.block_kib": 512})
    assert run.stdout.split()[:2] == ["2", "0"]
    assert figures(run.json)[0]["evicted_pages"] == 16


def test_a_plug_in_chooses_the_victim(tmp_path):
    def plugged(name, source):
        (tmp_path / "plugin.c").write_text(source)
        compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", f"-I{ROOT}/include"]
        assert execute(*compiler, "plugin.c", "-o", name, cwd=tmp_path).status == 0
        program = build(SOURCE, flags=[*PLAIN_FLAGS, "-lcuda"])
        settings = {**PAGED, **CRAMPED, "uvm.eviction": "newest"}
        steps = f"{BALLAST} new:320 walk walk".split()
        return simulate(program, *steps, options=["--plugin", tmp_path / name], settings=settings)

    example = (ROOT / "examples/evict_newest.c").read_text()
    assert f"```c\n{example}```" in (ROOT / "docs/unified-memory.md").read_text()
    assert figures(plugged("good.so", example).passed().json)[-1]["refaults"] == 1
    bad = plugged("bad.so", example.replace("count - 1", "count"))
    assert "uvm.eviction=newest" in bad.stderr and "candidate 4" in bad.stderr and bad.status


def test_a_page_larger_than_a_block_is_refused():
    settings = {"uvm.page_kib": 128, "uvm.block_kib": 64}
    simulate("true", settings=settings).refused("uvm.page_kib = 128 is more than uvm.block_kib")


# Oversubscription


@pytest.mark.parametrize("mode", ["resident", "paged"])
@pytest.mark.parametrize("gib, count", [(17, 5), (190, 1)])
def test_managed_memory_may_exceed_the_gpus_and_the_hosts(mode, gib, count, tmp_path):
    end = gib * GIB_IN_KIB
    ends = f"host_write:0:8 host_write:{end - 8}:{end} increment:{end - 16}:{end} poll:0 sum:0:8"
    each = f"new:{end} {ends} host_read:{end - 16}:{end} copy_out:{end - 4}:{end} "
    steps = f"{count * each} free_mib device:{15 * GIB_IN_KIB} free too_large:{1 << 30} peak_mib"
    recording = tmp_path / "run.rec"
    run = simulated(steps, "--record", recording, settings={**SMALL, "uvm.mode": mode})
    free_mib, peak_mib = map(int, run.stdout.split()[:2])
    assert 16380 <= free_mib <= 16384 and peak_mib < 300
    assert resumed(recording, run.json, stops=2) == run.json["digest"]


@pytest.mark.parametrize("mode", ["resident", "paged"])
def test_more_than_fits_can_be_prefetched_and_filled(mode, tmp_path):
    steps = f"new:{8 * GIB_IN_KIB} host_write:0:8 prefetch sum:0:8 zero sum:0:8 peak_mib"
    settings = {**SMALL, "uvm.mode": mode, "gpu.memory_mib": 257}
    run = simulated(steps, "--record", tmp_path / "run.rec", settings=settings)
    assert replayed(tmp_path / "run.rec")["digest"] == run.json["digest"]
    assert int(run.stdout.split()[0]) < 200
    evicted = (8192 - 256) * MIB // PAGE if mode == "paged" else 0
    assert figures(run.json)[0].get("evicted_pages", 0) == evicted


# One answer


def random_steps(seed):
    chance = random.Random(seed)
    names = "sum increment increment walk host_read host_write prefetch prefetch_back zero copy_in"
    names += " copy_out read_mostly not_read_mostly prefer_host prefer_gpu prefer_neither"
    names += " accessed_by not_accessed_by host_function sum"
    names += 3 * " increment_in_transit"
    steps = [BALLAST, "new:600"]
    for _ in range(60):
        first, end = sorted(chance.sample(range(601), 2))
        steps += [f"{chance.choice(names.split())}:{first}:{end}"]
        steps += ["poll:0"] * (chance.random() < 0.1)
    return " ".join([*steps, "increment", "host_read"])


@pytest.mark.parametrize("seed, page_kib, policy", [(1, 64, "lru"), (2, 4, "random")])
def test_one_answer_on_any_threads_recorded_or_not(seed, page_kib, policy, tmp_path):
    settings = {**PAGED, **CRAMPED, "uvm.block_kib": 128, "uvm.page_kib": page_kib}
    settings |= {"uvm.eviction": policy, "uvm.fault_ns": 500, "gpu.cus": 8}
    steps, recording = random_steps(seed), tmp_path / "run.rec"
    plain = simulated(steps, settings=settings).json
    assert all(any(key in one for one in figures(plain)) for key in ("refaults", "remote_requests"))
    others = [
        simulated(steps, "--threads", 3, "--window", 7, settings=settings).json,
        simulated(steps, "--record", recording, settings=settings).json,
        replayed(recording, "--threads", 2),
    ]
    for other in others:
        assert (other["digest"], other["warnings"]) == (plain["digest"], [])
    assert resumed(recording, plain, stops=8) == plain["digest"]
    simulated(steps, "--mode", "functional", settings=settings)


def test_a_recording_can_be_replayed_in_the_other_mode(tmp_path):
    steps = "new:256 host_write prefetch:0:128 sum"
    for mode in "resident", "paged":
        simulated(steps, "--record", tmp_path / mode, settings={**SMALL, "uvm.mode": mode})
    paged = replayed(tmp_path / "resident", "--set", "uvm.mode=paged")
    assert counts(figures(paged)[0]) == counts(last(steps))
    assert [warning["kind"] for warning in paged["warnings"]] == ["paging"]
    resident = replayed(tmp_path / "paged", "--set", "uvm.mode=resident")
    assert counts(figures(resident)[0]) == {}
    assert [warning["kind"] for warning in resident["warnings"]] == ["ignored"]


def test_untimed_launches_among_timed_ones_give_a_warning():
    report = simulated("new:64 sum sum", "--time-launches", 1).json
    assert [warning["kind"] for warning in report["warnings"]] == ["paging"]
