"""What version 1 of each output held, later releases still write and read.

The files in fixtures/version1 are never rewritten. Only their names count, not their figures.
"""

import csv
import json

import pytest

from harness import HEDDLE, ROOT, execute, heddle

FIXTURES = ROOT / "tests/e2e/fixtures/version1"
RECORDING = ROOT / "tests/recordings/format1/pitched_texture.rec"
GPU = ["--set", "gpu.cus=1", "--set", "power.enabled=true"]
COMMANDS = [
    ["replay", *GPU, RECORDING]
    + ["--json", "result.json", "--csv", "launches.csv", "--timeline", "timeline.json"],
    ["sweep", *GPU, "--recording", RECORDING, "--out", "."],
    ["scale", *GPU, "--recording", RECORDING, "--rounds", 1, "--threads", 1, "--csv", "scale.csv"],
    ["score", "--csv", "score.csv", "hardware.csv", FIXTURES],
]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    (folder / "hardware.csv").write_text("program,cycles\nresult,10000\n")
    for command in COMMANDS:
        run = execute(HEDDLE, *command, cwd=folder)
        assert run.status == 0, run.stderr
    return folder


def members(value, path=""):
    """The path of each value in a JSON document, with its kind."""
    if isinstance(value, dict):
        return {found for key in value for found in members(value[key], f"{path}/{key}")}
    if isinstance(value, list):
        return {found for item in value for found in members(item, f"{path}[]")}
    return {(path, float if type(value) is int else type(value))}


def names(path):
    if path.suffix == ".json":
        return members(json.loads(path.read_text()))
    return set(next(csv.reader(path.read_text().splitlines())))


@pytest.mark.parametrize(
    "name",
    ["result.json", "timeline.json", "launches.csv", "results.csv", "scale.csv", "score.csv"],
)
def test_no_member_or_column_is_lost(written, name):
    assert names(FIXTURES / name) - names(written / name) == set()


def test_an_old_result_is_compared_and_scored(written):
    assert heddle("diff", FIXTURES / "result.json", written / "result.json").status in (0, 1)
    assert (written / "score.csv").read_text().splitlines()[1].startswith(
        (FIXTURES / "score.csv").read_text().splitlines()[1]
    )


def test_states_keep_the_form_that_other_builds_read():
    def form(text):
        lines = [line.split("\t") for line in text.splitlines()]
        return lines[0], {len(line) for line in lines[1:-1]}, lines[-1][0], len(lines[-1])

    states = heddle("verify", "--states", "windows", RECORDING).stdout
    assert form(states) == form((FIXTURES / "states.txt").read_text())
