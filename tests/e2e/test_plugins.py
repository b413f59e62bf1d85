"""The tutorial's plug-in builds against an installed Heddle and runs; bad ones are refused."""

import shutil

import pytest

from harness import HEDDLE, ROOT, build, compile_plugin, execute, heddle, simulate

EXAMPLE = (ROOT / "examples/fullest.c").read_text()
CHOSEN = {"cu.scheduler": "fullest", "gpu.cus": 8}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    installed = execute("cmake", "--install", HEDDLE.parents[1], "--prefix", folder)
    assert installed.status == 0, installed.stderr
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def fullest(prefix, tmp_path_factory):
    return compile_plugin(prefix, EXAMPLE, tmp_path_factory.mktemp("fullest"))


def mandelbrot(*options, settings):
    return simulate(build("bench/mandelbrot.cu"), "small", options=options, settings=settings)


def test_the_tutorial_shows_the_example_in_under_40_lines():
    assert f"```c\n{EXAMPLE}```" in (ROOT / "docs/policies.md").read_text()
    assert len(EXAMPLE.splitlines()) < 40


def test_listed_states_do_not_depend_on_where_temporaries_are_kept(fullest):
    """A plug-in keeps them in the waves' registers, where every other build's listing has them."""
    recording = ROOT / "tests/recordings/fence_last_block.rec"
    plain, loaded = (
        heddle("verify", *options, "--states", "windows", recording)
        for options in ([], ["--plugin", fullest])
    )
    assert plain.status == 0 and plain.stdout.count("\n") > 100
    assert plain.stdout == loaded.stdout


def test_the_example_has_one_result_on_any_threads(fullest):
    one, three = (
        mandelbrot("--plugin", fullest, "--threads", threads, settings=CHOSEN).passed().json
        for threads in (1, 3)
    )
    assert (one["digest"], one["kernels"]) == (three["digest"], three["kernels"])
    assert one["config"]["cu.scheduler"] == "fullest" and one["config"]["fullest.margin"] == 1
    assert one["kernels"][0]["counters"]["fullest.overtakes"] > 0


def test_the_example_is_oldest_first_if_its_margin_cannot_be_met(fullest, tmp_path):
    config = tmp_path / "gpu.ini"
    config.write_text("[gpu]\ncus = 8\n[cu]\nscheduler = fullest\n[fullest]\nmargin = 64\n")
    plugged = mandelbrot("--gpu", config, "--plugin", fullest, settings={}).passed().json
    oldest = mandelbrot(settings={**CHOSEN, "cu.scheduler": "oldest"}).passed().json
    assert plugged["total"] == oldest["total"]
    expected = {**oldest["kernels"][0]["counters"], "fullest.overtakes": 0}
    assert plugged["kernels"][0]["counters"] == expected


def test_the_installed_command_takes_a_plugin_from_the_current_folder(prefix, fullest):
    command = [prefix / "bin/heddle", "run", "--plugin", fullest.name]
    program = ["env", "-C", "/", build("tests/cuda/spin_lock.cu")]
    execute(*command, "--set", "cu.scheduler=fullest", "--", *program, cwd=fullest.parent).passed()
    assert "fullest.margin = 1 (1 to 64)" in execute(*command, "--help", cwd=fullest.parent).stdout


def test_a_misspelt_option_names_the_plugins(fullest):
    heddle("demo", "--plugin", fullest, "--set", "fullest.margn=2").refused("'fullest.margin'?")


def test_a_missing_file_or_one_that_is_no_library_is_refused(tmp_path):
    heddle("demo", "--plugin", tmp_path / "none.so").refused("none.so: No such file")
    heddle("demo", "--plugin", ROOT / "README.md").refused("README.md is not a plug-in")


@pytest.mark.parametrize(
    "source, cause",
    [
        ("int answer = 42;", "plugin.so is not a plug-in: it does not use HD_PLUGIN"),
        ("const unsigned heddle_plugin = 99;", "version 99, but this Heddle has version 2"),
    ],
)
def test_another_library_is_refused(prefix, tmp_path, source, cause):
    plugin = compile_plugin(prefix, source, tmp_path)
    heddle("run", "--plugin", plugin, "--", "true").refused(cause)


def test_an_invalid_choice_stops_the_program(prefix, tmp_path):
    plugin = compile_plugin(prefix, EXAMPLE.replace("return best;", "return 64;"), tmp_path)
    run = mandelbrot("--plugin", plugin, settings=CHOSEN)
    run.refused("the policy cu.scheduler=fullest, in CU 0, chose wave 64")
