"""Writes the tables in benchmarks.md, and the charts beside it, from the files of results."""

import argparse
import sys
from pathlib import Path

from . import charts, tables
from .results import Results

BEGIN = "<!-- make bench-report writes from here -->"
END = "<!-- to here -->"


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.harness.report", description=__doc__)
    parser.add_argument("--results", type=Path, default="bench/results", help="a file a machine")
    parser.add_argument("--docs", type=Path, default="docs", help="the folder of benchmarks.md")
    options = parser.parse_args()

    machines = {path.stem: Results.read(path) for path in sorted(options.results.glob("*.jsonl"))}
    if not machines:
        sys.exit(f"no .jsonl file in {options.results}: run make bench with --output there")
    page = options.docs / "benchmarks.md"
    before, _, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        sys.exit(f"{page} lacks the comments {BEGIN} and {END}")

    sections = []
    headline = "headline.svg"  # the README's: the first there is, with a GPU if possible
    for name, results in sorted(machines.items(), key=lambda item: not item[1].has_gpu):
        pictures = []
        if chart := charts.headline(results):
            pictures.append((headline or f"{name}-standard.svg", "Time for each query", chart))
            headline = ""
        if chart := charts.scaling(results):
            pictures.append((f"{name}-scaling.svg", "Time against rows", chart))
        for file, _, chart in pictures:
            (options.docs / file).write_text(chart)
        links = [f"![{text}]({file})" for file, text, _ in pictures]
        sections.append(tables.markdown(results, links))
    page.write_text("\n\n".join([before + BEGIN, *sections, END + after]))


if __name__ == "__main__":
    main()
