"""The heddle command, and the host's side of a run: options, exit status, signals and output."""

import json
import os
import pty
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import HANG_SECONDS, HEDDLE, PLAIN_FLAGS, build, execute, heddle, simulate

ONE_THREAD = ("--threads", "1")


def host_side(flags=(*PLAIN_FLAGS, "-lineinfo", "-cudart", "shared")):
    sources = [f"tests/cuda/probes/{name}.cu" for name in ("host_side", "host_side_part")]
    return build(*sources, flags=[*flags, "-rdc=true"])


@contextmanager
def endless_run(*options, stderr=subprocess.PIPE):
    """Gives the command once its first kernel has ended. The second never does."""
    command = [HEDDLE, "run", *ONE_THREAD, *options, "--", host_side(), "endless"]
    with subprocess.Popen(
        ["timeout", "--foreground", "--signal=KILL", str(HANG_SECONDS), *command],
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            assert process.stdout and process.stdout.readline() == "started\n"
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "words, message",
    [
        ("rnu", "the nearest is run"),
        ("run", "no program to run"),
        ("run --thraeds 2 true", "the nearest is --threads"),
        ("run --vary gpu.cus=1,2 true", "run has no option --vary, which is for sweep"),
        ("run --threads 0 true", "--threads takes auto or a number from 1 to 1024, not '0'"),
        ("run --threads=-1 true", "not '-1'"),
        ("run --simd sse true", "--simd takes auto|avx512|avx2|portable, not 'sse'"),
        ("run --json -- true", "--json needs a value"),
        ("run --quiet=yes true", "--quiet takes no value"),
        ("run --set gpu.cus true", "--set takes SECTION.KEY=VALUE"),
        ("run --set gpu.cuss=2 true", "did you mean 'gpu.cus'?"),
        ("run --gpu v1000 true", "v100"),
        ("run --json /no/such/folder/out.json echo ran", "/no/such/folder"),
        ("run --record /no/such/folder/out.rec echo ran", "/no/such/folder"),
        ("run --window 9999 echo ran", "longer than icnt.latency"),
        ("run --set cu.lanes=48 echo ran", "cu.lanes"),
        ("run --mode functional --sample echo ran", "functional mode times nothing"),
        ("run --page-counts pages echo ran", "needs tlb.mode"),
        ("run --gpu gcn --page-counts /no/such/folder/ echo ran", "/no/such/folder"),
        ("run --gpu gcn --page-counts /bin/sh echo ran", "Not a directory"),
        ("run -- ./no-such-program", "cannot run ./no-such-program"),
        ("options extra", "takes no arguments"),
    ],
)
def test_bad_command_line_is_refused(words, message):
    assert heddle(*words.split()).refused(message).stdout == ""


@pytest.mark.parametrize(
    "words, message",
    [
        ("replay --json mine mine", "mine is an input"),
        ("replay --checkpoint new --json new mine", "new is named for two outputs"),
        ("run --html mine -- ./mine", "mine is an input"),
        ("run --gpu ./mine --record mine true", "mine is an input"),
        ("run --json mine --csv ./mine true", "mine is named for two outputs"),
        ("demo --json /dev/shm/heddle-new --csv /dev/shm/heddle-new", "for two outputs"),
        ("demo --html new --timeline ./new", "new is named for two outputs"),
        ("demo --gpu gcn --page-counts new/ --json new", "new is named for two outputs"),
        ("score --csv new --plot ./new mine .", "new is named for two outputs"),
        ("demo --plugin mine --json mine", "mine is an input"),
        ("scale --recording mine --csv mine", "mine is an input"),
        ("scale --plot mine -- ./mine", "mine is an input"),
        ("scale --gpu ./mine --csv mine true", "mine is an input"),
        ("scale --csv new --plot ./new true", "new is named for two outputs"),
    ],
)
def test_an_output_replaces_no_input_and_no_other_output(tmp_path, words, message):
    (tmp_path / "mine").write_text("# kept")
    execute(HEDDLE, *words.split(), cwd=tmp_path).refused(message)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# kept"]


def test_outputs_may_share_the_standard_output():
    run = heddle("run", "--json", "/dev/stdout", "--csv", "-", "true")
    assert run.status == 0 and '"schema"' in run.stdout and "\nlaunch," in run.stdout


@pytest.mark.parametrize("limit", [[], ["--max-cycles", "10"]])
def test_files_are_written_though_the_output_has_lost_its_reader(tmp_path, limit):
    recording, report = tmp_path / "run.rec", tmp_path / "replay.json"
    reader, writer = os.pipe()
    os.close(reader)
    for words in (
        ["run", *limit, "--record", recording, "--", host_side(), "linked"],
        ["replay", "--json", report, recording],
    ):
        ended = subprocess.run([HEDDLE, *words], stdout=writer, stderr=writer, timeout=HANG_SECONDS)
        assert ended.returncode == 0
    os.close(writer)
    assert json.loads(report.read_text())["kernels"]


@pytest.mark.parametrize("flag", ["--json", "--record"])
def test_a_limit_on_file_size_is_a_full_disk(tmp_path, flag):
    (tmp_path / "old").write_text("kept")
    limited = ["prlimit", "--fsize=1000", HEDDLE, "demo", "--max-cycles", 10, flag, "old"]
    execute(*limited, cwd=tmp_path).refused("File too large")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_each_process_has_its_own_files(tmp_path):
    outputs = ["--gpu", "gcn", "--json", "out", "--page-counts", "pages/"]
    script = ["sh", "-c", '"$0" linked && "$0" linked', host_side()]
    execute(HEDDLE, "run", *outputs, "--", *script, cwd=tmp_path).passed()
    assert {path.name for path in tmp_path.iterdir()} == {"out", "out.2", "pages", "pages.2"}
    heddle("scale", "--", *script).refused("from one process")


@pytest.mark.parametrize("ending, status", [("exit 7", 7), ("kill -TERM $$", 128 + signal.SIGTERM)])
def test_program_keeps_its_output_and_status(ending, status):
    run = simulate("sh", "-c", f"echo out; {ending}")
    assert (run.status, run.stdout, run.json["kernels"]) == (status, "out\n", [])


def test_unimplemented_call_is_named_and_fails_the_run():
    run = simulate(host_side(), "unimplemented")
    assert run.refused("cudaGraphicsMapResources is not implemented").stdout == "PASS\n"


def test_summary_goes_to_stderr_unless_quiet():
    loud = simulate(host_side(), "linked").passed()
    assert "across_files" in loud.stderr and "\r" not in loud.stderr
    assert simulate(host_side(), "linked", options=["--quiet"]).passed().stderr == ""


def test_background_serves_a_host_that_spins():
    simulate(host_side(), "spin", options=["--background"]).passed()


def test_ctrl_c_replaces_the_json_with_the_results_so_far(tmp_path):
    report = tmp_path / "out.json"
    report.write_text("earlier")
    with report.open() as reader, endless_run("--json", report) as process:
        assert report.read_text() == "earlier"
        os.killpg(process.pid, signal.SIGINT)
        stderr = process.communicate()[1]
        assert reader.read() == "earlier", "the file was rewritten in place"
    assert process.returncode == 130 and "interrupted" in stderr and "step" in stderr
    assert [kernel["finished"] for kernel in json.loads(report.read_text())["kernels"]] == [
        True,
        False,
    ]
    assert list(tmp_path.iterdir()) == [report]


def test_progress_line_shows_on_a_terminal():
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as reader, endless_run(stderr=terminal):
        os.close(terminal)
        shown = b""
        while shown.count(b"\r") < 4:
            shown += reader.read(256)
    assert b"count_for_ever" in shown and b"\n" not in shown


def test_debug_build_with_per_thread_default_streams():
    program = host_side(["-arch=sm_80", "-G", "--default-stream", "per-thread"])
    simulate(program, "linked").passed()


def test_launches_keep_only_their_results():
    record_bytes = 256  # a launch's name, shape, cycles and digest, with room to spare
    counters = simulate(host_side(), "linked").json["kernels"][0]["counters"]
    run = heddle("run", *ONE_THREAD, "--", host_side(), "launches", 100_000).passed()
    assert int(run.stdout.split()[0]) <= record_bytes + 8 * len(counters)
