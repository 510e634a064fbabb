"""The suites, in the order in which they run and are shown."""

from . import columns, guest, live, unchanged

SCRIPTED = (unchanged.SUITE, live.SUITE, columns.SUITE, guest.SUITE)

HEADINGS = {
    "workloads": "The workloads",
    "tpch": "TPC-H",
    "reports": "The reports",
    "applications": "The applications",
    "standard": "The standard table",
    "flights": "The flights",
    **{suite.name: suite.heading for suite in SCRIPTED},
    "scaling": "Time against rows",
}
