"""The queries, each in stock SQL and as a gpusort user would write it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from .answers import COMPARED_ROWS

Argument = int | float | str


@dataclass(frozen=True)
class Query:
    name: str  # "a/b" is another way to write "a", and shares its peers' times
    stock: str
    ours: str  # reads the virtual table g; empty for a statement that only runs unchanged
    source: str | None  # the arguments of gpusort(...) for g
    columns: tuple[str, ...] = ()  # of g, to preload; none means all
    table: str = "standard"
    workload: str | None = None  # the file in bench/TABLE that builds its tables
    duckdb: str | None = None  # where it has a better way than stock's
    index: str | None = None  # the columns of an index that fits
    stock_indexed: bool = False  # SQLite always has that index, or those of TPC-H's schema
    rounded: bool = False  # holds a sum or a mean of REALs
    compared_rows: int = COMPARED_ROWS  # a rounded answer may have no more
    sorted_by_sum: int | None = None  # such a column leaves the order of near ties open
    every_row: bool = False  # returns the whole table
    # The rest are for a statement that only runs unchanged. workloads.py explains them.
    parameters: tuple[Argument, ...] = ()
    attach: str = ""
    rows_read: int = 0
    earlier_runs: int = 0
    earlier_parameters: tuple[Argument, ...] = ()
    wrong_guess: bool = False
    title: str = ""

    @property
    def as_written(self) -> bool:
        """TPC-H and the workloads: they also run unchanged, and DuckDB has its own dialect."""
        return self.table in ("tpch", "workloads")

    @property
    def is_random(self) -> bool:
        """Only the number of its rows can be checked."""
        return "random()" in self.stock

    @property
    def create(self) -> str:
        return f"CREATE VIRTUAL TABLE temp.g USING gpusort({self.source});" if self.source else ""


def baseline(name: str) -> str:
    return name.split("/")[0]


def _whole(name: str, sql: str) -> Query:
    """The whole SELECT goes inside gpusort(...)."""
    return Query(name, sql, "SELECT * FROM g", sql)


def _outer(name: str, sql: str, table: str = "t") -> Query:
    """The SELECT reads gpusort(table), with the gpu_ aggregates in place of SQLite's."""
    ours = re.sub(r"\b(sum|count)\(", r"gpu_\1(", sql.replace("count(*)", "count(id)"))
    return Query(name, sql, re.sub(rf"\bFROM {table}\b", "FROM g", ours), table)


def _window(name: str, expression: str, rest: str = "ORDER BY w DESC, id LIMIT 100") -> Query:
    """A window function as the column w of g, cut to a small result by the outer query."""
    inner = f"SELECT id, {expression} AS w FROM t"
    return Query(name, f"SELECT id, w FROM ({inner}) {rest}", f"SELECT id, w FROM g {rest}", inner)


def _lag(name: str, partition: str) -> Query:
    return _window(name, f"x - lag(x) OVER (PARTITION BY {partition} ORDER BY ts)")


def _frame(name: str, reach: int) -> Query:
    frame = f"ROWS BETWEEN {reach} PRECEDING AND {reach} FOLLOWING"
    return _window(name, f"x - min(x) OVER (ORDER BY ts, id {frame})")


def _median(name: str, sql: str, stock: str) -> Query:
    """Most builds of SQLite have no median(), so stock gets a portable form."""
    return replace(_whole(name, sql), stock=stock, duckdb=sql, rounded=True)


def standard(rows: int) -> list[Query]:
    page = f"LIMIT 100 OFFSET {rows // 10}"
    total = replace(_outer("sum", "SELECT sum(x) FROM t"), columns=("x",), index="x", rounded=True)
    join = "SELECT count(*), sum(b.id) FROM t a JOIN {} b ON b.ts = a.ts WHERE a.id <= 1000"
    return [
        total,
        replace(
            total,
            name="sum/ordinary",
            ours="SELECT gpu_sum(x) FROM t",
            source=None,
        ),
        replace(
            _outer("filtered_sum", "SELECT sum(x) FROM t WHERE k < 500 AND x > 1000"),
            columns=("k", "x"),
            rounded=True,
        ),
        replace(
            _outer("top", "SELECT id, x FROM t ORDER BY x LIMIT 100"),
            columns=("id", "x"),
            index="x",
        ),
        replace(
            _whole("group_one", "SELECT k / 1000 AS c, sum(x) FROM t GROUP BY c"), rounded=True
        ),
        replace(
            _whole("group", "SELECT k, sum(x) FROM t GROUP BY k ORDER BY k"),
            index="k, x",
            rounded=True,
        ),
        replace(
            _outer("group/outer", "SELECT k, sum(x) FROM t GROUP BY k ORDER BY k"),
            columns=("k", "x"),
            rounded=True,
        ),
        replace(
            _whole(
                "group_all",
                "SELECT ts, sum(x) AS total FROM t GROUP BY ts ORDER BY total DESC LIMIT 100",
            ),
            rounded=True,
        ),
        replace(_lag("lag", "k"), index="k, ts, x"),
        _lag("lag_two", "k % 2"),
        _lag("lag_tiny", f"ts % {max(rows // 10, 1)}"),
        replace(
            _window("running", "sum(x) OVER (PARTITION BY k ORDER BY ts ROWS UNBOUNDED PRECEDING)"),
            rounded=True,
        ),
        _window(
            "rank",
            "rank() OVER (PARTITION BY k ORDER BY x DESC)",
            "WHERE w <= 3 ORDER BY id LIMIT 100",
        ),
        _median(
            "median",
            "SELECT median(x) FROM t",
            # With the OFFSET on the sort itself, SQLite would keep the rows in a b-tree, slowly.
            f"""WITH sorted AS MATERIALIZED (SELECT x FROM t ORDER BY x) SELECT avg(x)
                FROM (SELECT x FROM sorted LIMIT {2 - rows % 2} OFFSET {(rows - 1) // 2})""",
        ),
        _median(
            "group_median",
            "SELECT k, median(x) FROM t GROUP BY k ORDER BY k",
            """SELECT k, avg(x)
               FROM (SELECT k, x, row_number() OVER (PARTITION BY k ORDER BY x) AS place FROM t)
               JOIN (SELECT k, count(*) AS n FROM t GROUP BY k) USING (k)
               WHERE place BETWEEN (n + 1) / 2 AND n / 2 + 1 GROUP BY k ORDER BY k""",
        ),
        replace(_outer("offset", f"SELECT id, x FROM t ORDER BY x {page}"), columns=("id", "x")),
        replace(
            _outer("text_offset", f"SELECT id, s FROM t ORDER BY s {page}"), columns=("id", "s")
        ),
        replace(
            _outer("sort", "SELECT id, x FROM t ORDER BY x"), columns=("id", "x"), every_row=True
        ),
        Query(
            "join",
            join.format("t"),
            join.format("g"),
            "t",
            columns=("id", "ts"),
            index="ts",
            stock_indexed=True,
        ),
        replace(
            _whole("cast", "SELECT sum(CAST(NULLIF(x, 'NA') AS INTEGER)) FROM t"),
            table="text",
        ),
        _whole("extremes", "SELECT min(x), max(x), min(ts), max(ts) FROM t"),
        _whole("many_sums", f"SELECT {', '.join(f'sum(k + {n})' for n in range(90))} FROM t"),
        _whole("distinct", "SELECT count(DISTINCT ts) FROM t"),
        _whole(
            "group_dependent",
            """SELECT ts, ts - 1, ts - 2, ts - 3, count(*) AS c FROM t
               GROUP BY 1, 2, 3, 4 ORDER BY c DESC, ts LIMIT 10""",
        ),
        _frame("frame_narrow", 5),
        _frame("frame_wide", 50_000),
    ]


# These also run as outer queries, which read these columns.
_OUTER_FLIGHTS = {
    "Q01": ("arr_delay", "id"),
    "Q03": ("dest", "time_hour", "id"),
    "Q04": ("distance", "air_time"),
    "Q05": ("dep_delay", "origin", "carrier", "time_hour", "id"),
}
_DUCKDB_FLIGHTS = {
    "Q11": "SELECT carrier, median(arr_delay) FROM flights GROUP BY carrier ORDER BY carrier"
}


def _flight_queries(name: str, sql: str) -> list[Query]:
    query = replace(
        _whole(name, sql),
        duckdb=_DUCKDB_FLIGHTS.get(name),
        rounded=name == "Q12",
        every_row=name == "Q02",
    )
    if name not in _OUTER_FLIGHTS:
        return [query]
    return [query, replace(_outer(f"{name}/outer", sql, "flights"), columns=_OUTER_FLIGHTS[name])]


def flights(data: Path) -> list[Query]:
    """Reads the twelve queries, each of which follows a comment that starts with its name."""
    text = (data / "flights_queries.sql").read_text()
    return [
        replace(query, table="flights")
        for name, sql in re.findall(r"^-- (Q\d\d) [^\n]*\n(.*?);", text, re.DOTALL | re.MULTILINE)
        for query in _flight_queries(name, sql)
    ]


def tpch(data: Path, scale: float) -> list[Query]:
    """Reads Q01 to Q22, and names them H01 to H22 to tell them from the flights'."""
    text = (data / "queries.sql").read_text()
    found = []
    for number, sql in re.findall(r"^-- Q(\d\d)\n(.*?);", text, re.DOTALL | re.MULTILINE):
        if number == "11":  # the specification's FRACTION; at scale 10 there would be no row
            sql = sql.replace("0.0001000000", f"{0.0001 / scale:.10f}")
        query = replace(
            _whole(f"H{number}", sql),
            table="tpch",
            stock_indexed=True,
            duckdb=re.sub(r"substr\((\w+date), 1, 4\)", r"year(\1)", sql),
            rounded=True,
            compared_rows=int(30_000 + 2000 * scale),
            sorted_by_sum={"03": 1, "10": 2, "11": 1}.get(number),
        )
        found.append(query)
    return found


def floor() -> Query:
    """So little work that its time is what any query costs."""
    return replace(standard(FLOOR_ROWS)[0], name=FLOOR)


FLOOR, FLOOR_ROWS = "floor", 10
SCALING = ("sum", "top", "group", "lag")

TITLES = {
    "sum": "sum",
    "sum/ordinary": "gpu_sum on an ordinary table",
    "filtered_sum": "filtered sum",
    "top": "top 100",
    "group_one": "GROUP BY, 1 group",
    "group": "GROUP BY, 1,000 groups",
    "group_all": "GROUP BY, a group a row",
    "lag": "top 100 of a lag",
    "lag_two": "lag, 2 partitions",
    "lag_tiny": "lag, 10 rows a partition",
    "running": "running total",
    "rank": "rank",
    "median": "median",
    "group_median": "median per group",
    "offset": "deep OFFSET",
    "text_offset": "deep OFFSET by text",
    "sort": "full sort, every row stepped",
    "join": "1,000 lookups, as a join's inner loop",
    "cast": "sum of text cast to INTEGER",
    "extremes": "min and max of two columns",
    "many_sums": "ninety sums",
    "distinct": "count of distinct values",
    "group_dependent": "GROUP BY, dependent keys",
    "frame_narrow": "min over 11 rows",
    "frame_wide": "min over 100,001 rows",
    "Q01": "top 100",
    "Q02": "full sort on four keys",
    "Q03": "deep OFFSET by text",
    "Q04": "sums",
    "Q05": "filtered sum",
    "Q06": "GROUP BY, few groups",
    "Q07": "GROUP BY, then top 20",
    "Q08": "top 20 of a lag",
    "Q09": "running total",
    "Q10": "top 3 per group",
    "Q11": "median per group",
    "Q12": "lag, then a join",
    "H01": "pricing summary",
    "H02": "minimum cost supplier",
    "H03": "shipping priority",
    "H04": "order priority",
    "H05": "local supplier volume",
    "H06": "revenue change",
    "H07": "volume shipping",
    "H08": "market share",
    "H09": "product type profit",
    "H10": "returned items",
    "H11": "important stock",
    "H12": "shipping modes",
    "H13": "customer distribution",
    "H14": "promotion effect",
    "H15": "top supplier",
    "H16": "parts and suppliers",
    "H17": "small-quantity orders",
    "H18": "large volume customers",
    "H19": "discounted revenue",
    "H20": "part promotion",
    "H21": "waiting suppliers",
    "H22": "sales opportunity",
}
FLIGHTS = tuple(
    name + form
    for name in TITLES
    if name.startswith("Q")
    for form in (("", "/outer") if name in _OUTER_FLIGHTS else ("",))
)
TPCH = tuple(name for name in TITLES if name.startswith("H"))


def title(name: str) -> str:
    return TITLES.get(name, "the same, as an outer query")
