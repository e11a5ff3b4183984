#!/usr/bin/env python3
"""Fails if a folder of the library uses a higher layer, or calls the system from outside os/."""
import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# What a port can count on: standard C, and some functions of strings and streams that need nothing of the system.
PLAIN_C = set(
    """abort bcmp bsearch calloc fclose ferror fflush flockfile fprintf fputc fputs free funlockfile
    fwrite malloc memchr memcmp memcpy memmove memset qsort realloc snprintf stderr stpcpy strcasecmp
    strcasestr strchr strcmp strcpy strcspn strdup strerror strerror_r strlen strncasecmp strncmp
    strnlen strpbrk strrchr strspn strstr strtoul strtoull strverscmp vfprintf vsnprintf""".split()
)
LIBRARIES = re.compile(r"cl[A-Z]|hwloc_")
RUNTIME = re.compile(
    r"_GLOBAL_OFFSET_TABLE_|_Unwind_|llvm_gc|__(aarch64_|asan_|assert_fail|atomic_|ctype_|errno_location"
    r"|gcc_|gcov_|popcount|sanitizer_|stack_chk_|start_asan|stop_asan|tls_get_addr|tsan_|ubsan_)"
)
# The names that glibc's headers put in place of a function's own.
ALIAS = re.compile(r"^__(?:isoc\d+_(\w+)|(\w+)_chk)$")


class Symbol(NamedTuple):
    file: Path  # within the source folder
    name: str
    defined: bool


def read_symbols(root: Path, archive: Path) -> list[Symbol]:
    # Meson names the object of base/tree.c base_tree.c.o.
    files = {f"{path.parent.name}_{path.name}.o": path.relative_to(root) for path in root.glob("*/*.c")}
    listing = subprocess.run(["nm", "-APg", archive], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [
        Symbol(files.get(Path(member).name, Path(member)), name, kind not in "Uvw")
        for member, name, kind in re.findall(r"\[([^][]+)\]: (\S+) (\w)", listing)
    ]


def ranks_of(layers: list[str]) -> dict[str, int]:
    # What lies in no folder is the embedded OpenCL C, which is only data.
    return {".": -1} | {folder: rank for rank, layer in enumerate(layers) for folder in layer.split(",")}


def upward_uses(symbols: list[Symbol], ranks: dict[str, int]) -> Iterator[str]:
    homes = {name: file for file, name, defined in symbols if defined}
    for file, name, defined in symbols:
        if not defined and name in homes and ranks[str(homes[name].parent)] > ranks[str(file.parent)]:
            yield f"{file} uses {name} of {homes[name]}"


def upward_includes(root: Path, ranks: dict[str, int]) -> Iterator[str]:
    for path in sorted(root.glob("*/*.[ch]")):
        for name in re.findall(r'^\s*#\s*include\s*["<](.+)[">]', path.read_text("utf-8"), re.MULTILINE):
            if ranks.get(Path(name).parent.name, -1) > ranks[path.parent.name]:
                yield f"{path.relative_to(root)} includes {name}"


def system_calls(symbols: list[Symbol], exempt: str) -> Iterator[str]:
    own = {name for _, name, defined in symbols if defined}
    for file, name, _ in symbols:
        allowed = ALIAS.sub(r"\1\2", name) in PLAIN_C or LIBRARIES.match(name) or RUNTIME.match(name)
        if name not in own and not allowed and str(file.parent) != exempt:
            yield f"{file} calls {name}, which belongs in os/"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--control", action="store_true", help="pass only if each check can fail")
    parser.add_argument("root", type=Path, help="the library's source folder")
    parser.add_argument("archive", type=Path, help="the static library")
    parser.add_argument("layers", nargs="+", help="lowest first; commas part the folders of one")
    args = parser.parse_args()
    symbols = read_symbols(args.root, args.archive)
    if not symbols:
        sys.exit(f"{args.archive} has no symbols")
    # The control turns the layers upside down, and takes os/ for an ordinary folder.
    ranks = ranks_of(args.layers[::-1] if args.control else args.layers)
    faults = [
        *upward_uses(symbols, ranks),
        *upward_includes(args.root, ranks),
        *system_calls(symbols, "" if args.control else "os"),
    ]
    if args.control:
        due = [
            "directory/segments.c uses svmx__tree_insert of base/tree.c",
            "directory/segments.h includes base/tree.h",
            "os/thread.c calls pthread_create, which belongs in os/",
        ]
        faults = [f"missed: {fault}" for fault in due if fault not in faults]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
