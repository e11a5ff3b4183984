#!/usr/bin/env python3
"""svmx-bench's command line and files, and the plot drawn from them. Prints TAP."""

import csv
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from unittest import SkipTest
from xml.etree import ElementTree

BENCH, PLOT, UNCHANGED = (str(Path(name).resolve()) for name in sys.argv[1:4])
SPLITS = sys.argv[4] == "splits"
QUICK = ["--size", "4K", "--count", "1", "--updates", "16,2^6,all", "--method", "whole,single", "--repeats", "1"]
if "SVMX_TEST_DEVICES" in os.environ:
    QUICK += ["--devices", os.environ["SVMX_TEST_DEVICES"]]
if "SVMX_TEST_UNWATCHED" in os.environ:  # As in ../run/under.sh.
    os.environ["OPENCL_LAYERS"] = os.environ["SVMX_TEST_UNWATCHED"]

ROUNDS = """suite,method,devices,physical,size,pattern,updates,strategy,contexts,median_ms,hardware,status
rounds,whole,2,1,1073741824,uniform,1024,,,90,Card,ok
rounds,whole,2,1,1073741824,every,134217728,,,91,Card,ok
rounds,scanned,2,1,1073741824,uniform,1024,copy,separate,1,Card,ok
rounds,tracked,2,1,1073741824,uniform,1024,copy,separate,,Card,failed
"""


def run(*command: str, status: int = 0, text: str = "") -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{command} gave {done.returncode}: {done.stderr}"
    return done


def bad_input_is_refused() -> None:
    for words, *arguments in [
        ("no suite 'round'", "round"),
        ("multiple of 4K", "--size", "1M,100"),
        ("at most 16G", "rounds", "--size", "17G"),
        ("--updates", "--updates", "0"),
        ("--updates", "--updates", "2^64"),
        ("--updates", "--updates", "1,,2"),
        ("--count", "--count", "32"),
        ("--pattern", "--pattern", "every"),
        ("--method", "--method", "magic"),
        ("--strategy", "--strategy", "copy,magic"),
        ("--contexts", "--contexts", "magic"),
        ("--app", "apps", "--app", "magic"),
        ("multiple of 64", "apps", "--side", "100"),
        ("--versions", "apps", "--versions", "magic"),
        ("--steps", "apps", "--steps", "0"),
        ("does not take --plot", "rounds", "--plot", "plot.svg"),
        ("needs --plot", "plot"),
        ("--repeats", "--repeats", "0"),
        ("at most 64", "--count", ",".join(["1"] * 65)),
        ("name a program", "run", "--count", "2"),
        ("--split", "run", "--split", "often", "true"),
        ("one value of --contexts", "run", "--contexts", "shared,separate", "true"),
        ("unexpected argument", "simulated", "true"),
        ("--json or --csv", "--json", "--csv"),
    ]:
        assert words in run(BENCH, *arguments, status=2).stderr, arguments
    assert "cannot write" in run(BENCH, "--save", "missing/results", status=1).stderr


def a_failed_start_keeps_old_results() -> None:
    Path("old.csv").write_text("kept")
    run(BENCH, "--devices", "99.0", "--save", "old", status=1)
    assert Path("old.csv").read_text() == "kept"


def the_manual_has_every_option_and_suite() -> None:
    manual = (Path(__file__).resolve().parents[2] / "tools/bench/svmx-bench.1").read_text().replace("\\-", "-")
    names = re.findall(r"^  ([-a-z]+) ", run(BENCH, "--help").stdout, re.MULTILINE)
    assert "apps" in names and "--save" in names
    assert not [name for name in names if not re.search(rf"^\.TP\n.* {name}\b", manual, re.MULTILINE)]


def the_formats_agree() -> None:
    done = run(BENCH, "rounds", *QUICK, "--json", "--save", "saved")
    assert "\r" not in done.stderr
    document = json.loads(done.stdout)
    assert document == json.loads(Path("saved.json").read_text())
    assert document["devices"][0]["name"] == document["rows"][0]["hardware"]
    lines = list(csv.DictReader(Path("saved.csv").read_text().splitlines()))
    assert len(lines) == len(document["rows"])
    assert [line["updates"] for line in lines if line["method"] == "whole"] == ["16", "64", "512"]
    for line, row in zip(lines, document["rows"]):
        assert row == {key: type(row[key])(text) for key, text in line.items() if text}


def a_terminal_shows_progress() -> None:
    ours, theirs = pty.openpty()
    with subprocess.Popen([BENCH, *QUICK], stdout=subprocess.PIPE, stderr=theirs, text=True) as process:
        os.close(theirs)
        shown = b""
        try:
            while more := os.read(ours, 4096):
                shown += more
        except OSError:  # How Linux says that the other end has closed.
            pass
        table = process.communicate()[0]
    assert process.returncode == 0
    assert b"run 1/3: rounds whole" in shown
    assert "vs_whole" in table and "\r" not in table


def the_plot_is_drawn() -> None:
    if not shutil.which("gnuplot"):
        raise SkipTest("gnuplot is not installed")
    run(PLOT, "-", "plot.svg", text=ROUNDS)
    drawn = "".join(ElementTree.parse("plot.svg").getroot().itertext())
    assert "Card, 1 GiB, 2 logical devices on 1" in drawn
    assert "svmx, scanned" in drawn and "whole buffer" in drawn and "tracked" not in drawn

    title = "Ann's `echo 1` @card_0"
    run(PLOT, "-", "it's.svg", "--title", title + "\nexit", text=ROUNDS)
    assert title + " exit" in "".join(ElementTree.parse("it's.svg").getroot().itertext())

    run(PLOT, "saved.csv", "plot.png")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert "no measured rounds" in run(PLOT, "-", "none.svg", text="a,b\n1,2\n", status=1).stderr
    assert ".svg or .png" in run(PLOT, "saved.csv", "plot.gif", status=2).stderr
    assert not Path("none.svg").exists()


def scaling_is_drawn() -> None:
    card: dict[str, object] = {"app": "cg", "size": 1 << 30, "contexts": "shared", "hardware": "A <&> card", "devices": 4}
    measured: dict[str, object]
    measured = {**card, "suite": "scaling", "version": "svmx", "how": "copy, svmx_auto", "parts": "cards"}
    simulated: dict[str, object] = {**card, "suite": "simulated", "link": "PCIe 4"}
    runs: dict[str, list[dict[str, object]]] = {
        "measured": [{**measured, "efficiency": 0.8}],
        "simulated": [{**simulated, "efficiency": 0.4}, {**simulated, "link": "real"}],
        "alone": [{**measured, "devices": 1, "efficiency": 1.0}],
    }
    for name, rows in runs.items():
        Path(f"{name}.json").write_text(json.dumps({"rows": rows}))
    plot = [BENCH, "plot", *QUICK, "--plot", "scaling.svg", "--with"]
    run(*plot, "measured.json", "--with", "simulated.json")
    picture = ElementTree.parse("scaling.svg").getroot()
    words = "".join(picture.itertext())
    assert "Measured, svmx under copy: cards (A <&> card); 1 GiB each" in words
    assert "Simulated, svmx: imitated cards (A <&> card) on PCIe 4" in words
    assert "Conjugate gradients" in words and "Stencil" not in words and "real" not in words
    drops = {}
    for line in picture.iter():
        if ends := re.fullmatch(r"M\S+ (\S+)L\S+ (\S+)h0", line.get("d", "")):
            drops["stroke-dasharray" in line.attrib] = float(ends[2]) - float(ends[1])
    assert abs(drops[True] / drops[False] - 3) < 0.05

    assert "nothing to draw" in run(*plot, "alone.json", status=1).stderr
    assert "cannot take rows" in run(*plot, "missing.json", status=1).stderr
    assert "Measured" in Path("scaling.svg").read_text()


def need_a_card() -> None:
    if os.environ.get("SVMX_TEST_DRIVER") == "oclgrind":
        raise SkipTest("Oclgrind takes minutes to measure its link")


def a_program_is_simulated() -> None:
    need_a_card()
    done = run(BENCH, "run", *QUICK, "--count", "2", "--split", "always", "--json", "--verbose", UNCHANGED, "2")
    assert done.stderr.count("the last word is 4095") == 2 * (2 + 3 + 3)
    rows = json.loads(done.stdout)["rows"]
    measured = [row for row in rows if row["suite"] == "measured"]
    assert [(row["version"], row["devices"], "error" in row) for row in measured] == [
        ("plain", 1, False),
        ("svmx-run", 1, True),
        ("svmx-run", 2, True),
    ]
    one, two = [row for row in rows if row.get("link") in ("memory", "PCIe 4")]
    assert (one["used"], two["used"]) == (1, 2 if SPLITS else 1)
    assert 0 < two["device_ms"] < two["span_ms"] < two["whole_ms"]
    for part in "whole", "span", "device":
        assert abs(two[f"{part}_speedup"] * two[f"{part}_ms"] / one[f"{part}_ms"] - 1) < 1e-3


def a_program_that_cannot_be_simulated() -> None:
    need_a_card()
    for reason, shown, *command in [
        ("cannot run ./missing", "", "./missing"),
        ("sh exited with status 3", "out\nerr\n", "sh", "-c", "echo out; echo err >&2; exit 3"),
        ("sh was ended by a signal", "", "sh", "-c", 'test -z "$SVMX_RECORD" || kill $$'),
        ("echo did not use OpenCL", "", "echo", "--csv"),
        ("no kernel or transfer", "", UNCHANGED, "0"),
    ]:
        done = run(BENCH, "run", *QUICK, "--json", *command, status=1)
        assert reason in json.loads(done.stdout)["rows"][-1]["reason"] and done.stderr == shown, done


def main() -> None:
    tests = [
        bad_input_is_refused,
        a_failed_start_keeps_old_results,
        the_manual_has_every_option_and_suite,
        the_formats_agree,
        a_terminal_shows_progress,
        the_plot_is_drawn,
        scaling_is_drawn,
        a_program_is_simulated,
        a_program_that_cannot_be_simulated,
    ]
    print(f"1..{len(tests)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for number, test in enumerate(tests, 1):
            try:
                test()
                print(f"ok {number} - {test.__name__}")
            except SkipTest as reason:
                print(f"ok {number} - {test.__name__} # SKIP {reason}")
            except Exception:
                traceback.print_exc()
                print(f"not ok {number} - {test.__name__}")


if __name__ == "__main__":
    main()
