#!/usr/bin/env python3
"""Turns OpenCL C files into C strings: embed.py OUTPUT.c OUTPUT.h FILE...

merge/merge.cl becomes `svmx__merge_cl`.
"""
import sys
from pathlib import Path


def main(source: str, header: str, *files: str) -> None:
    names = {"svmx__" + Path(file).name.replace(".", "_"): Path(file) for file in files}
    Path(header).write_text("".join(f"extern const char {name}[];\n" for name in names))
    arrays = (
        f"const char {name}[] = {{{','.join(f'(char){byte}' for byte in file.read_bytes())},0}};\n"
        for name, file in names.items()
    )
    Path(source).write_text(f'#include "{Path(header).name}"\n' + "".join(arrays))


if __name__ == "__main__":
    main(*sys.argv[1:])
