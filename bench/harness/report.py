"""Writes the tables in benchmarks.md, and the charts beside it, from the files of results."""

import argparse
import re
import sys
from pathlib import Path

from . import charts, losses, tables
from .results import Results


def _fill(page: str, part: str, text: str) -> str:
    begin, end = f"<!-- make bench-report writes the {part} from here -->", "<!-- to here -->"
    page, count = re.subn(
        f"{begin}.*?{end}", lambda _: f"{begin}\n\n{text}\n\n{end}", page, flags=re.DOTALL
    )
    if count != 1:
        sys.exit(f"benchmarks.md should have the comments {begin} and {end} once")
    return page


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.harness.report", description=__doc__)
    add = parser.add_argument
    add("--results", type=Path, default="bench/results", help="a folder with a file a machine")
    add("--docs", type=Path, default="docs", help="the folder of benchmarks.md")
    add("--goals", action="store_true", help="print each machine's goals, and write nothing")
    options = parser.parse_args()

    found = {path.stem: Results.read(path) for path in sorted(options.results.glob("*.jsonl"))}
    if not found:
        sys.exit(f"no .jsonl file in {options.results}: run make bench with --output there")
    machines = sorted(found.values(), key=lambda results: not results.has_gpu)
    if options.goals:
        print("\n\n".join(map(tables.verdicts, machines)))
        return

    def picture(file: str, text: str, chart: str | None) -> list[str]:
        if chart is None:
            return []
        (options.docs / file).write_text(chart, encoding="utf-8")
        return [f"![{text}]({file})"]

    parts = picture("headline.svg", "Unchanged SQL: speed over SQLite", charts.headline(machines))
    parts.append(tables.figures(machines))
    curves = [
        link
        for name, results in found.items()
        for link in picture(f"{name}-scaling.svg", "Time against rows", charts.scaling(results))
    ]
    parts += ["### Time against rows", *curves] if curves else []
    page = options.docs / "benchmarks.md"
    text = _fill(page.read_text(), "figures", "\n\n".join(parts))
    page.write_text(_fill(text, "losses", losses.table(machines)))


if __name__ == "__main__":
    main()
