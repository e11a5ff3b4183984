#!/usr/bin/env python3
"""Compiles the C and OpenCL C blocks of the README and docs/, as docs/testing.md describes.

Usage: code_blocks.py SOURCE_ROOT BUILD_OPENCL COMPILER...
"""

import re
import subprocess
import sys
from pathlib import Path

# A block may be indented, as in a list. Blocks of other languages are matched so that they are stepped over.
PART = re.compile(
    r"^ *<!-- given:(?P<given>.*?)-->|^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.MULTILINE | re.DOTALL
)
HEADERS = "CL/cl.h math.h stdbool.h stdint.h stdio.h stdlib.h string.h svmx.h".split()
FLAGS = "-std=gnu11 -DCL_TARGET_OPENCL_VERSION=300 -Wall -Wextra -Werror -Wno-unused -Wno-unused-parameter"


def whole_file(code: str, given: str) -> str:
    """Puts statements in a function, where the given declarations are in scope."""
    if "#include" in code:
        return code
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    return f"{includes}{given}\nint block(void) {{\n{code}return 0;\n}}\n"


def main(root: Path, build_opencl: str, compiler: list[str]) -> None:
    compile_c = [*compiler, *FLAGS.split(), f"-I{root / 'include'}", "-fsyntax-only", "-xc", "-"]
    count = 0
    for page in sorted([*root.glob("README.md"), *root.glob("docs/**/*.md")]):
        text = page.read_text(encoding="utf-8")
        given = ""
        for part in PART.finditer(text):
            given = part["given"] or given
            if part["language"] not in ("c", "opencl"):
                continue
            place, line = page.relative_to(root), text.count("\n", 0, part.start("code")) + 1
            code = f'#line {line} "{place}"\n{part["code"]}'
            is_c = part["language"] == "c"
            result = subprocess.run(
                compile_c if is_c else [build_opencl],
                input=whole_file(code, given) if is_c else code,
                capture_output=True,
                encoding="utf-8",
                check=False,
            )
            count += 1
            print(f"{'not ok' if result.returncode else 'ok'} {count} - {place}:{line}")
            if result.returncode:
                print("".join(f"# {message}\n" for message in result.stderr.splitlines()), end="")
    print(f"1..{count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
