"""People who come from GPGPU-Sim keep their configs, and the scripts that read their runs."""

import re

import pytest

from harness import HEDDLE, ROOT, build, execute, heddle, simulate
from test_cli import host_side

CONFIG = ROOT / "tests/unit/config/gpgpusim.config"
THEIR_CONFIGS = sorted((ROOT.parent / "shared/gpgpusim-configs").glob("*.config"))
STATS = ["--threads", "1", "--stats", "gpgpusim"]
EXIT = "GPGPU-Sim: *** exit detected ***"
BREAK = "GPGPU-Sim: ** break due to reaching the maximum cycles (or instructions) **"
L1, L2 = "\tTotal_core_cache_stats_breakdown", "\tL2_cache_stats_breakdown"


def launcher():
    """Makes a few launches, and links the runtime dynamically."""
    return host_side(), "linked"


def values(text, label):
    return re.findall(rf"^{re.escape(label)} += (.*)$", text, re.MULTILINE)


@pytest.mark.parametrize("config", THEIR_CONFIGS, ids=[path.stem for path in THEIR_CONFIGS])
def test_their_config_imports_and_runs(config):
    run = simulate(build("bench/spmv.cu"), "small", options=["--gpu", config]).passed()
    assert "no counterpart:" in run.stderr and "unknown" not in run.stderr
    text = config.read_text()
    names = ("n_clusters", "n_cores_per_cluster")
    clusters, cores = (int(re.findall(rf"^-gpgpu_{name} (\d+)", text, re.M)[-1]) for name in names)
    assert run.json["config"]["gpu.cus"] == clusters * cores


def test_statistics_agree_with_the_json():
    run = simulate(build("bench/bfs.cu"), "small", options=["--gpu", CONFIG, *STATS])
    out, kernels, total = run.stdout, run.json["kernels"], run.json["total"]
    assert (run.status, run.stderr) == (0, "")
    assert re.match(r".*GPGPU-Sim.*\[build \S+\]", out) and out.endswith(f"\nPASS\n\n{EXIT}\n")
    assert not re.search("[Ff]ailed|FAILED|Assertion|Aborted|PBS|deadlock.*detected", out)
    assert values(out, "kernel_name") == [kernel["name"] for kernel in kernels]
    assert values(out, "gpu_sim_cycle") == [str(kernel["cycles"]) for kernel in kernels]

    def counted(*names):
        return sum(kernel["counters"][name] for kernel in kernels for name in names)

    last = {
        "kernel_launch_uid": len(kernels),
        "gpu_tot_sim_cycle": total["cycles"],
        "gpu_tot_sim_insn": total["thread_instructions"],
        "gpgpu_n_tot_w_icount": total["warp_instructions"],
        "gpu_tot_ipc": f"{total['thread_instructions'] / total['cycles']:.4f}",
        "gpgpu_n_l1cache_bkconflict": counted("l1.bank_conflicts"),
        "total dram reads": counted("dram.read_bytes") // 32,
        f"{L1}[GLOBAL_ACC_R][TOTAL_ACCESS]": counted("l1.hits", "l1.misses"),
        f"{L1}[GLOBAL_ACC_R][MSHR_HIT]": counted("l1.merges"),
        f"{L1}[GLOBAL_ACC_W][HIT]": counted("l1.write_hits"),
        f"{L2}[GLOBAL_ACC_R][HIT]": counted("l2.read_hits"),
        f"{L2}[GLOBAL_ACC_W][HIT]": counted("l2.write_hits"),
    }
    assert {label: values(out, label)[-1] for label in last} == {k: str(v) for k, v in last.items()}


def test_statistics_of_a_sampled_run_mark_the_estimates_and_end_with_its_total():
    options = [*STATS, "--time-launches", "2-", "--sample"]
    run = simulate(build("bench/bfs.cu"), "small", options=options)
    kernels = run.json["kernels"]
    estimates = sum(kernel["timing"] == "estimated" for kernel in kernels)
    assert len(values(run.stdout, "heddle_estimate_spread")) == estimates > 0
    assert values(run.stdout, "kernel_launch_uid") == [str(n + 1) for n in range(2, len(kernels))]
    assert values(run.stdout, "gpu_tot_sim_cycle")[-1] == str(run.json["total"]["cycles"])


def test_kernels_that_overlap_count_their_cycles_once():
    run = simulate(build("tests/cuda/races.cu"), options=STATS)
    cycles = run.json["total"]["cycles"]
    assert sum(kernel["cycles"] for kernel in run.json["kernels"]) > cycles
    assert values(run.stdout, "gpu_tot_sim_cycle")[-1] == str(cycles)


def test_library_path_and_a_config_in_the_folder_suffice(tmp_path):
    env = {"LD_LIBRARY_PATH": str(HEDDLE.parents[1] / "lib")}
    (tmp_path / "gpgpusim.config").write_text(CONFIG.read_text())
    run = execute(*launcher(), env=env, cwd=tmp_path)
    assert (run.status, run.stderr) == (0, "") and run.stdout.endswith(f"\nPASS\n\n{EXIT}\n")
    kernels = simulate(*launcher(), options=["--gpu", CONFIG]).json["kernels"]
    assert values(run.stdout, "gpu_sim_cycle") == [str(kernel["cycles"]) for kernel in kernels]

    execute(build("bench/bfs.cu"), "small", env=env, cwd=tmp_path).refused("-cudart shared")

    untimed = execute(*launcher(), env={**env, "PTX_SIM_MODE_FUNC": "1"}, cwd=tmp_path).stdout
    assert "PASS" in untimed and EXIT in untimed and "kernel_name" not in untimed
    (tmp_path / "gpgpusim.config").write_text("\n-gpgpu_n_clusters many")
    execute(*launcher(), env=env, cwd=tmp_path).refused("gpgpusim.config:2: -gpgpu_n_clusters")


def test_config_may_limit_the_run(tmp_path):
    config = tmp_path / "limited.config"
    config.write_text(f'-config "{CONFIG}" -gpgpu_max_cycle 1000')
    run = simulate(build("bench/spmv.cu"), "small", options=["--gpu", config, *STATS])
    assert run.stdout.endswith(f"{BREAK}\n{EXIT}\n")
    assert 1000 <= int(values(run.stdout, "gpu_tot_sim_cycle")[-1]) < 1200
    simulate(*launcher(), options=["--record", tmp_path / "whole.rec"]).passed()
    assert BREAK in heddle("replay", "--gpu", config, *STATS, tmp_path / "whole.rec").stdout
    heddle("sweep", "--gpu", config, "--out", tmp_path, "true").refused("--max-cycles")
    config.write_text(f'-config "{CONFIG}" -gpgpu_ptx_sim_mode 1')
    run = simulate(*launcher(), options=["--gpu", config]).passed()
    assert run.json["total"]["cycles"] == 0 < run.json["total"]["warp_instructions"]
