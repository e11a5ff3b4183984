#!/usr/bin/env python3
"""Fails on a link in the manual to a file or a heading that does not exist.

Usage: links.py SOURCE_ROOT
"""

import re
import sys
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page: Path, link: str) -> bool:
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def main(root: Path) -> None:
    pages = sorted([*root.glob("*.md"), *root.glob("docs/*.md")])
    print(f"1..{len(pages)}")
    for number, page in enumerate(pages, 1):
        links = re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
        broken = [link for link in links if not leads_somewhere(page, link)]
        print("not ok" if broken else "ok", number, page.relative_to(root), *broken)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
