"""An installed Heddle works after it is moved: the command, the library, the manual, completion."""

import re
import shlex

import pytest

from harness import HEDDLE, ROOT, build, execute, heddle


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    installed = execute("cmake", "--install", HEDDLE.parents[1], "--prefix", folder / "first")
    assert installed.status == 0, installed.stderr
    return (folder / "first").rename(folder / "moved here")


def succeed(*command, env=None):
    run = execute(*command, env=env)
    assert run.status == 0, run.stdout + run.stderr
    return run.stdout


def test_command_runs_a_workload_on_an_installed_preset(prefix):
    options = ["--gpu", prefix / "share/heddle/configs/v100.ini", "--threads", "1"]
    execute(prefix / "bin/heddle", "run", *options, build("bench/spmv.cu"), "small").passed()


def test_no_library_of_nvidias_is_shadowed(prefix):
    assert all(path.name.startswith("libheddle.so") for path in prefix.glob("lib/*.so*"))
    assert (prefix / "lib/heddle/libcudart.so").resolve().parent == prefix / "lib/heddle"


def test_library_exports_just_what_the_headers_declare(prefix):
    headers = "".join(path.read_text() for path in prefix.rglob("*.h"))
    declared = set(re.findall(r"^HD_API (?!extern)[^(;]*?\b(hd_\w+)\(", headers, re.MULTILINE))
    symbols = succeed("nm", "-D", "--defined-only", prefix / "lib/libheddle.so")
    assert "hd_sim_run" in declared
    assert {line.split()[-1] for line in symbols.splitlines()} == declared


def test_example_builds_with_pkg_config(prefix, tmp_path):
    source = prefix / "share/doc/heddle/examples/embed.c"
    assert len(source.read_text().splitlines()) < 60
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    flags = shlex.split(succeed("pkg-config", "--cflags", "--libs", "heddle", env=env))
    succeed("cc", "-Wall", "-Wextra", "-Werror", source, "-o", tmp_path / "embed", *flags)
    assert succeed(tmp_path / "embed", env=env).startswith(f"63 squared is {63 * 63}, after ")
    assert "no preset or file" in execute(tmp_path / "embed", "v1000", env=env).stderr


def test_examples_build_with_cmake(prefix, tmp_path):
    succeed("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", tmp_path)
    assert f"is {63 * 63}," in succeed(tmp_path / "embed")
    assert "fullest.margin" in heddle("run", "--plugin", tmp_path / "fullest.so", "--help").stdout


def test_man_page_has_every_command_and_flag(prefix):
    page = (prefix / "share/man/man1/heddle.1").read_text().replace("\\&", "").replace("\\-", "-")
    commands = re.findall(r"^  heddle (\w+)", heddle("--help").stdout, re.MULTILINE)
    assert "sweep" in commands
    for command in commands:
        flags = re.findall(r"^  (--[\w-]+)", heddle(command, "--help").stdout, re.MULTILINE)
        assert [name for name in [command, *flags] if f"\\fB{name}\\fR" not in page] == []


@pytest.mark.parametrize(
    "line, offers",
    [
        ("sw", ["sweep"]),
        ("run --thr", ["--threads"]),
        ("run --memory s", ["serial", "sharded"]),
        ("run --gpu gc", ["gcn"]),
        ("sweep --vary cu.lan", ["cu.lanes="]),
        ("run --json sha", ["share"]),
        ("run -- ./app --thr", []),
    ],
)
def test_bash_completes(prefix, line, offers):
    script = (
        '. share/bash-completion/completions/heddle; COMP_WORDS=(heddle "$@"); COMP_CWORD=$#; '
        '_heddle; echo "${COMPREPLY[@]}"'
    )
    assert execute("bash", "-c", script, "-", *line.split(), cwd=prefix).stdout.split() == offers
