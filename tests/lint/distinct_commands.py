"""Filters a compile_commands.json for clang-tidy, which checks a file once for each command.

Some files are compiled for several vector widths or CUDA releases. They keep all their commands
only if they, or a header that they name, have conditional code. Flags that clang lacks go.
"""

import json
import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "src"
GCC_ONLY_FLAG = "-mno-stv"


def is_conditional(file: Path) -> bool:
    names = re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)
    files = [file, *filter(Path.exists, (SOURCES / name for name in names))]
    return any(re.search("^#if", each.read_text(), re.MULTILINE) for each in files)


def main() -> None:
    seen, kept = set(), []
    for command in json.load(sys.stdin):
        file = Path(command["file"])
        if file not in seen or is_conditional(file):
            kept.append(command | {"command": command["command"].replace(GCC_ONLY_FLAG, "")})
        seen.add(file)
    json.dump(kept, sys.stdout)


if __name__ == "__main__":
    main()
