"""heddle scale. Only what does not depend on the clock is checked."""

import csv
import os
from xml.etree import ElementTree

import pytest

from harness import ROOT, build, heddle, simulate

RECORDING = ROOT / "tests/recordings/fence_last_block.rec"
PARTS = ("cus", "serial_stage", "slices", "waiting", "boundaries", "copies")


def scale(tmp_path, *arguments):
    run = heddle("scale", "--rounds", 1, "--csv", tmp_path / "table.csv", *arguments)
    assert run.status == 0, run.stderr
    return run, list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))


def test_past_the_hosts_cores_there_is_only_a_labelled_projection(tmp_path):
    program = build("bench/nbody.cu")
    beyond = min(len(os.sched_getaffinity(0)) + 6, 1024)
    plot = tmp_path / "plot.svg"
    run, rows = scale(tmp_path, "--threads", f"{beyond},2", "--plot", plot, "--", program, "small")
    kinds = [(int(row["threads"]), row["source"]) for row in rows]
    assert [kind for kind in kinds if kind != (2, "measured")] == [
        (1, "measured"), (2, "projection"), (beyond, "projection")]
    assert {row["digest"] for row in rows} == {simulate(program, "small").json["digest"]}
    for row in rows:
        seconds = float(row["seconds"])
        assert sum(float(row[f"{part}_seconds"]) for part in PARTS) == pytest.approx(seconds, 1e-3)
        assert float(row["speed_up"]) == pytest.approx(float(rows[0]["seconds"]) / seconds, 1e-2)
        assert row["source"] == "measured" or float(row["efficiency"]) <= 1
    assert "not a measurement" in run.stdout and "PASS" not in run.stdout
    assert "80 CUs, projection" in ElementTree.parse(plot).getroot().itertext()


def test_a_recording_runs_on_gpus_whose_slices_follow_their_cus(tmp_path):
    gpu = ["--gpu", "v100", "--recording", RECORDING]
    _, rows = scale(tmp_path, "--threads", 1, "--cus", "160,10", *gpu)
    assert [(row["cus"], row["slices"]) for row in rows] == [("10", "4"), ("160", "64")]
    assert rows[0]["digest"] != rows[1]["digest"]


def test_digests_that_differ_fail(tmp_path):
    script = 'mkdir "$0" 2>/dev/null && exec "$1" small; exec "$2" small'
    run = heddle("scale", "--rounds", 1, "--threads", 1, "--", "sh", "-c", script,
                 tmp_path / "first", build("bench/nbody.cu"), build("bench/mandelbrot.cu"))
    assert run.status == 1 and "DIGEST DIFFERS" in run.stdout


@pytest.mark.parametrize("arguments, message", [
    ([], "takes a program, or else --recording"),
    (["--recording", RECORDING, "--", "true"], "takes a program, or else --recording"),
    (["--threads", "2,,4", "--", "true"], "--threads"),
    (["--cus", "2000", "--", "true"], "--cus"),
    (["--csv", "/nowhere/table.csv", "--", "true"], "cannot write"),
    (["--", "true"], "ran no kernel"),
    (["--max-cycles", "1", "--recording", RECORDING], "ran no instruction"),
    (["--", "false"], "ended with status 1"),
])
def test_what_cannot_be_measured_is_refused(arguments, message):
    assert heddle("scale", *arguments).refused(message).stdout == ""
