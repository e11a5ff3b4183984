#!/usr/bin/env python3
"""Holds svmx-run's report against what the probe is known to do.

Usage: report.py SVMX_RUN PROBE
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).with_name("kernels.cl")
BUFFER_BYTES = 4 << 16


def stderr_of(*options: str, untidy: bool = False) -> str:
    command = [sys.argv[1], "--strategy", "copy", "--contexts", "separate", *options, sys.argv[2], str(KERNELS)]
    result = subprocess.run(command + ["untidy"] * untidy, capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, result.stderr
    assert all(re.match("(platform|device|last word): ", line) for line in result.stdout.splitlines()), result.stdout
    assert result.stdout.endswith("last word: 1\n"), result.stdout
    return result.stderr


def report_of(*options: str) -> dict[str, Any]:
    text = stderr_of("--report", "--json", *options)
    print(text, end="")
    assert text.count("\n") == 1
    report: dict[str, Any] = json.loads(text)
    assert sorted(kernel["name"] for kernel in report["kernels"]) == ["scale", "take_tickets"]
    assert all(kernel["seconds"] > 0 for kernel in report["kernels"])
    return report | {kernel["name"]: kernel for kernel in report["kernels"]}


def main() -> None:
    lines = KERNELS.read_text(encoding="utf-8").splitlines()
    ticket_line = next(f"line {n}" for n, line in enumerate(lines, 1) if "atomic_inc(next)" in line)

    # The buffer goes up once, in halves, and one half then joins the other.
    report = report_of("--split", "always")
    scale, tickets = report["scale"], report["take_tickets"]
    assert (scale["launches"], scale["split"], scale["bytes"]) == (3, 3, BUFFER_BYTES) and "not_split" not in scale
    assert (tickets["launches"], tickets["split"]) == (1, 0) and ticket_line in tickets["not_split"]
    assert 0 < tickets["bytes"] < 2 * BUFFER_BYTES
    assert report["host_bytes"] >= BUFFER_BYTES
    smaller, larger = sorted(device["peak"] for device in report["devices"])
    assert 0 < smaller < BUFFER_BYTES <= larger

    report = report_of("--split", "never")
    assert report["scale"]["split"] == 0 and report["scale"]["not_split"]
    assert report["take_tickets"]["bytes"] < BUFFER_BYTES // 2

    # The probe makes a context for each device, and the report adds them up.
    report = report_of("--each")
    assert (report["scale"]["launches"], report["scale"]["split"]) == (6, 0)
    assert [device["peak"] >= BUFFER_BYTES for device in report["devices"]] == [True, True]

    # The strict layer would call an untidy exit a leak.
    table = stderr_of("--report", "--split", "always", untidy="SVMX_LAYER_PROFILE" not in os.environ)
    print(table, end="")
    assert re.search(r"^ *scale +3 ", table, re.MULTILINE) and ticket_line in table
    assert stderr_of() == ""


if __name__ == "__main__":
    main()
