"""The jobs in bench/workloads: their scripts, their queries, and which of those use text.

A file is a set-up script with {n} for the rows, then queries, each after a line
`-- query NAME [parameters as JSON]`. A file of the same name in duckdb/ holds only what DuckDB
does differently: lines `-- type TABLE.COLUMN TYPE`, SQL to run once its tables are loaded, and
queries, which take the same parameters.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from .answers import COMPARED_ROWS
from .queries import Query

FOLDER = Path(__file__).parent.parent / "workloads"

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

Argument = int | float | str

_STRING_OR_PARAMETER = re.compile(r"'[^']*'|(\?|(?<!:):\w+)")


@dataclass(frozen=True)
class Script:
    setup: str
    types: dict[str, str]  # by TABLE.COLUMN
    queries: dict[str, str]
    parameters: dict[str, list[Argument] | dict[str, Argument]]

    @staticmethod
    def read(path: Path) -> "Script":
        def statements(text: str) -> str:
            """The runner takes SQL as one line, which a comment would cut short."""
            return re.sub(r"(?m)^--.*", "", text).strip().removesuffix(";")

        setup, *sections = re.split(r"(?m)^-- query ", path.read_text(encoding="utf-8"))
        script = Script(
            statements(setup), dict(re.findall(r"(?m)^-- type (\S+) (.*)", setup)), {}, {}
        )
        for section in sections:
            heading, _, sql = section.partition("\n")
            name, _, parameters = heading.partition(" ")
            script.queries[name] = statements(sql)
            script.parameters[name] = json.loads(parameters or "[]")
        return script


def for_sqlite(workload: str) -> Script:
    return Script.read(FOLDER / f"{workload}.sql")


def for_duckdb(workload: str | None) -> Script:
    path = FOLDER / "duckdb" / f"{workload}.sql"
    return Script.read(path) if workload and path.exists() else Script("", {}, {}, {})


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


def queries(rows: int) -> list[Query]:
    found = []
    for workload in sorted(path.stem for path in FOLDER.glob("*.sql")):
        script, translations = for_sqlite(workload), for_duckdb(workload).queries
        for name, sql in script.queries.items():
            stock, arguments = _bind(sql, script.parameters[name])
            rounded = re.search(r"\b(avg|total|round)\(", sql) is not None
            query = Query(
                name,
                stock,
                f"SELECT * FROM g({', '.join(arguments)})" if arguments else "SELECT * FROM g",
                sql,
                table="workloads",
                workload=workload,
                duckdb=_bind(translations.get(name, sql), script.parameters[name])[0],
                rounded=rounded,
                # The longest such answer has a row for each 1,440 of its table's.
                compared_rows=COMPARED_ROWS + (rows // 1000 if rounded else 0),
            )
            found.append(query)
    return found


def names() -> list[str]:
    return [query.name for query in queries(0)]
