"""The suites that are folders of SQL: their scripts, their queries, and which of those use text.

A file is a set-up script with {n} for the rows, then queries, each after a line
`-- query NAME [parameters as JSON]`. A file of the same name in duckdb/ holds only what DuckDB
does differently: lines `-- type TABLE.COLUMN TYPE`, SQL to run once its tables are loaded, and
queries, which take the same parameters.

The workloads' parameters are written into the text. Those of the other folders are bound, and their
statements only run unchanged. Such a statement may follow an ATTACH, which runs once for a
connection; {attached} is the path of that second file. These lines may stand above it:

    -- title WORDS         what the tables call it
    -- read COUNT          the program reads only so many of its rows
    -- after COUNT [JSON]  its process has first run it so often, with those parameters
    -- wrong guess         the kernels look quicker than SQLite, and are far slower
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .answers import COMPARED_ROWS
from .queries import Argument, Query

_BENCH = Path(__file__).parent.parent

# The suites that are nothing but a folder of statements to run unchanged.
AS_WRITTEN = ("reports", "applications")
FOLDERS = ("workloads", *AS_WRITTEN, "unchanged")

# These call a text or date function, match a pattern, cast text, or filter, group or sort on text.
# For the first kind SQLite reads every row of the large table; for the rest, an index finds some.
TEXT_SCANS = (
    *("dns_log_distinct_through_view", "facet_counts", "latest_metric_per_run"),
    *("log_status_by_ten_minutes", "median_per_well_with_nan_text", "screen_time_per_app"),
    *("hourly_means_of_everything", "latest_state_of_each_sensor", "largest_rise_within_an_hour"),
    *("sum_behind_a_large_body", "time_by_kernel_name", "launch_delay_by_thread"),
    *("vpn_traffic_by_hour", "urls_that_contain", "hits_by_origin_host"),
    *("visitors_by_minute_of_hour", "label_few_rows", "bytes_by_device_from_json"),
)
TEXT_SEARCHES = (
    *("distinct_buyers_by_local_day", "one_sensor_for_a_day", "hourly_means_of_nothing_yet"),
    "kernel_time_inside_ranges",
)
TEXT = TEXT_SCANS + TEXT_SEARCHES

_STRING_OR_PARAMETER = re.compile(r"'[^']*'|(\?|(?<!:):\w+)")


@dataclass(frozen=True)
class Script:
    setup: str
    types: dict[str, str]  # by TABLE.COLUMN
    queries: dict[str, str]
    parameters: dict[str, list[Argument] | dict[str, Argument]]
    notes: dict[str, dict[str, str]]  # the rest of each comment, by query and by its first word

    @staticmethod
    def read(path: Path) -> "Script":
        def statements(text: str) -> str:
            """The runner takes SQL as one line, which a comment would cut short."""
            return re.sub(r"(?m)^--.*", "", text).strip().removesuffix(";")

        setup, *sections = re.split(r"(?m)^-- query ", path.read_text(encoding="utf-8"))
        script = Script(
            statements(setup), dict(re.findall(r"(?m)^-- type (\S+) (.*)", setup)), {}, {}, {}
        )
        for section in sections:
            heading, _, sql = section.partition("\n")
            name, _, parameters = heading.partition(" ")
            script.queries[name] = statements(sql)
            script.parameters[name] = json.loads(parameters or "[]")
            script.notes[name] = dict(re.findall(r"(?m)^-- (\w+) (.*)", sql))
        return script


def for_sqlite(suite: str, workload: str) -> Script:
    return Script.read(_BENCH / suite / f"{workload}.sql")


def for_duckdb(workload: str | None) -> Script:
    path = _BENCH / "workloads" / "duckdb" / f"{workload}.sql"
    return Script.read(path) if workload and path.exists() else Script("", {}, {}, {}, {})


def attached_file(path: Path) -> Path:
    return path.resolve().with_suffix(".attached.db")


def with_attached_file(sql: str, path: Path) -> str:
    """`path` is the main database's."""
    return sql.replace("{attached}", str(attached_file(path)).replace("'", "''"))


def _bind(sql: str, values: list[Argument] | dict[str, Argument]) -> tuple[str, list[str]]:
    """Returns the SQL with literals for its parameters, and those in SQLite's numbering."""
    literals: dict[int | str, str] = {}

    def substitute(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        key = len(literals) if match[1] == "?" else match[1]
        value = values[match[1][1:]] if isinstance(values, dict) else values[len(literals)]
        is_text = isinstance(value, str)
        literals[key] = "'" + str(value).replace("'", "''") + "'" if is_text else repr(value)
        return literals[key]

    return _STRING_OR_PARAMETER.sub(substitute, sql), list(literals.values())


def _workload(workload: str, script: Script, name: str, rows: int) -> Query:
    sql, values = script.queries[name], script.parameters[name]
    stock, arguments = _bind(sql, values)
    rounded = re.search(r"\b(avg|total|round)\(", sql) is not None
    return Query(
        name,
        stock,
        f"SELECT * FROM g({', '.join(arguments)})" if arguments else "SELECT * FROM g",
        sql,
        table="workloads",
        workload=workload,
        duckdb=_bind(for_duckdb(workload).queries.get(name, sql), values)[0],
        rounded=rounded,
        # The longest such answer has a row for each 1,440 of its table's.
        compared_rows=COMPARED_ROWS + (rows // 1000 if rounded else 0),
    )


def _statement(suite: str, workload: str, script: Script, name: str, rows: int) -> Query:
    """Named parameters must be listed in the order in which the statement first uses them."""
    attach, _, sql = script.queries[name].rpartition(";\n")
    values, notes = script.parameters[name], script.notes[name]
    earlier_runs, _, earlier_values = notes.get("after", "0 []").partition(" ")
    rounded = re.search(r"(?i)\b(avg|sum|total)\(", sql) is not None
    return Query(
        name,
        sql,
        "",
        None,
        table=suite,
        workload=workload,
        rounded=rounded,
        # The longest such answer has a row for each 480 of the suite's.
        compared_rows=COMPARED_ROWS + (rows // 400 if rounded else 0),
        parameters=tuple(values.values() if isinstance(values, dict) else values),
        attach=attach,
        rows_read=int(notes.get("read", 0)),
        earlier_runs=int(earlier_runs),
        earlier_parameters=tuple(json.loads(earlier_values)),
        wrong_guess=notes.get("wrong") == "guess",
        title=notes.get("title", ""),
    )


@cache
def queries(suite: str, rows: int) -> tuple[Query, ...]:
    found = []
    for workload in sorted(path.stem for path in (_BENCH / suite).glob("*.sql")):
        script = for_sqlite(suite, workload)
        for name in script.queries:
            if suite == "workloads":
                found.append(_workload(workload, script, name, rows))
            else:
                found.append(_statement(suite, workload, script, name, rows))
    return tuple(found)


def names(*suites: str) -> list[str]:
    return [query.name for suite in suites for query in queries(suite, 0)]


@cache
def wrong_guesses() -> frozenset[str]:
    return frozenset(one.name for suite in FOLDERS for one in queries(suite, 0) if one.wrong_guess)
