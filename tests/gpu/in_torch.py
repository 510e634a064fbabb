"""gpusort in a process that uses CUDA, or is going to, through PyTorch.

It needs a GPU that nothing else is using, since it fills the card. GPUSORT_LIBRARY names the
extension.
"""

import os
import sqlite3
import subprocess
import sys
import time
import unittest
from typing import Any

import torch

ROWS = 300_000
HANG_SECONDS = 60
START_SECONDS = 2  # in which queries under `auto` earn a start of CUDA, and it ends
MIB = 1 << 20

SORT = "SELECT id FROM t ORDER BY price DESC, id"
GROUPS = "SELECT symbol, sum(price), max(price) FROM t GROUP BY symbol ORDER BY symbol"
WINDOW = """
    SELECT id, price - lag(price) OVER (PARTITION BY symbol ORDER BY id) AS move
    FROM t ORDER BY move DESC, id LIMIT 100"""


class Guest(unittest.TestCase):
    def connect(self, backend: str) -> None:
        self.database = sqlite3.connect(":memory:", isolation_level=None)
        self.addCleanup(self.database.close)
        self.database.enable_load_extension(True)
        self.database.load_extension(os.environ["GPUSORT_LIBRARY"])
        self.database.execute("CREATE TABLE t(id INTEGER PRIMARY KEY, symbol INT, price INT)")
        self.database.execute(
            "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
            "INSERT INTO t SELECT i, i % 97, i * i % 100003 FROM n",
            [ROWS],
        )
        self.views: dict[str, tuple[str, list[Any]]] = {}
        # On one thread, an upload always pays for a sort, so `auto` tries the GPU.
        self.configure("threads", 1)
        self.configure("backend", backend)

    def configure(self, name: str, value: str | int) -> None:
        self.database.execute("SELECT gpu_config(?, ?)", [name, value]).fetchall()

    def check(self, query: str, backend: str, reason: str = "") -> None:
        """Expects SQLite's own answer from gpusort, on this backend and for this reason."""
        if query not in self.views:
            name = f"view{len(self.views)}"
            self.database.execute(f"CREATE VIRTUAL TABLE temp.{name} USING gpusort({query})")
            self.views[query] = name, self.database.execute(query).fetchall()
        name, expected = self.views[query]
        found = self.database.execute(f"SELECT * FROM {name}").fetchall()
        self.assertTrue(found == expected, f"a wrong answer to {query}")
        [(used, why)] = self.database.execute(
            "SELECT backend, reason FROM gpu_stats ORDER BY id DESC LIMIT 1"
        )
        self.assertEqual(used, backend, why)
        self.assertIn(reason, why)

    def keep_querying(self) -> None:
        self.database.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.g USING gpusort({WINDOW})")
        end = time.monotonic() + START_SECONDS
        while time.monotonic() < end:
            self.database.execute("SELECT * FROM g").fetchall()


class LateGuest(Guest):
    """A connection, opened after PyTorch has started CUDA."""

    def setUp(self) -> None:
        self.tensor = torch.arange(1000, device="cuda")
        self.connect("gpu")


def used_on_card() -> int:
    """By all processes, in bytes. It needs no context."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return MIB * sum(map(int, subprocess.check_output(query).split()))


def fill_card() -> list[torch.Tensor]:
    blocks = []
    size, _ = torch.cuda.mem_get_info()
    while size >= 1 << 19:
        try:
            blocks.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
        except torch.cuda.OutOfMemoryError:
            size //= 2
    return blocks


class HealthyHost(LateGuest):
    def test_device_stream_and_tensors_stay_as_they_were(self) -> None:
        device = torch.cuda.device_count() - 1
        stream = torch.cuda.Stream(device)
        with torch.cuda.device(device), torch.cuda.stream(stream):
            doubled = torch.arange(1000, device="cuda") * 2
            for query in SORT, GROUPS, WINDOW:
                self.check(query, "gpu")
            self.database.close()
            self.assertEqual(torch.cuda.current_device(), device)
            self.assertEqual(torch.cuda.current_stream(), stream)
            self.assertEqual((doubled + 1).tolist(), list(range(1, 2000, 2)))
        self.assertEqual(self.tensor.tolist(), list(range(1000)))

    def test_a_query_leaves_a_graph_capture_intact(self) -> None:
        self.check(SORT, "gpu")
        self.tensor += 1
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.tensor += 1
            self.check(SORT, "gpu")
        graph.replay()
        self.assertEqual(self.tensor.tolist(), list(range(2, 1002)))

    def test_the_cpu_takes_over_while_the_card_is_full(self) -> None:
        self.check(SORT, "gpu")
        self.database.execute("SELECT gpu_evict()").fetchall()
        blocks = fill_card()
        try:
            self.configure("backend", "auto")
            self.check(SORT, "cpu", "the CPU took over")
            self.configure("backend", "gpu")
            with self.assertRaisesRegex(sqlite3.Error, "the GPU .*out of memory"):
                self.check(SORT, "gpu")
        finally:
            blocks.clear()
            torch.cuda.empty_cache()
        self.configure("backend", "auto")
        self.check(SORT, "gpu")

    def test_a_context_that_is_there_is_shared_and_gets_its_memory_back(self) -> None:
        self.database.close()
        before = used_on_card()
        self.connect("gpu")
        self.check(SORT, "gpu")
        self.assertLess(used_on_card(), before + 200 * MIB)
        self.database.close()
        self.assertLess(used_on_card(), before + 16 * MIB)


class OtherHosts(unittest.TestCase):
    """Each of these needs a process of its own."""

    def run_alone(self, case: type[Guest]) -> None:
        command = [sys.executable, __file__, case.__name__]
        child = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)
        self.assertEqual(child.returncode, 0, child.stderr)

    def test_the_process_outlives_a_sticky_error(self) -> None:
        self.run_alone(BrokenHost)

    def test_a_host_that_has_only_imported_torch(self) -> None:
        self.run_alone(WaitingHost)

    def test_a_host_that_chooses_its_devices_late(self) -> None:
        self.run_alone(HidingHost)

    def test_a_host_that_starts_after_gpusort(self) -> None:
        self.run_alone(LateHost)


class WaitingHost(Guest):
    def test_cuda_is_left_alone_until_the_program_starts_it(self) -> None:
        self.connect("auto")
        self.keep_querying()
        self.check(SORT, "cpu", "the program has loaded CUDA")
        worker = os.fork()
        if worker == 0:
            os._exit(int(torch.ones(3, device="cuda").sum().item() != 3))
        self.assertEqual(os.waitpid(worker, 0)[1], 0)
        torch.ones(1, device="cuda")
        self.keep_querying()
        self.check(SORT, "gpu")


class HidingHost(Guest):
    def test_the_visible_devices_can_still_be_set(self) -> None:
        self.connect("auto")
        self.keep_querying()
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self.assertFalse(torch.cuda.is_available())


class LateHost(Guest):
    def test_the_card_goes_with_the_last_connection_and_comes_back(self) -> None:
        before = used_on_card()
        for _ in range(2):
            self.connect("gpu")
            for query in SORT, GROUPS, WINDOW:
                self.check(query, "gpu")
            self.assertGreater(used_on_card(), before + 100 * MIB)
            self.database.close()
            self.assertLess(used_on_card(), before + 16 * MIB)
        self.connect("gpu")
        tensor = torch.arange(1000, device="cuda")
        self.check(SORT, "gpu")
        self.database.close()
        self.assertEqual((tensor + 1).tolist(), list(range(1, 1001)))


class BrokenHost(LateGuest):
    """Ruins the context for good, so it runs in a process of its own."""

    def test_the_cpu_answers_after_a_device_side_assert(self) -> None:
        self.configure("backend", "auto")
        self.check(SORT, "gpu")
        with self.assertRaisesRegex(RuntimeError, "device-side assert"):
            self.tensor[self.tensor + 1].tolist()
        self.check(SORT, "cpu")
        self.check(WINDOW, "cpu", "failed earlier in this process")
        with self.assertRaisesRegex(sqlite3.Error, "GPU"):
            self.configure("backend", "gpu")
            self.check(SORT, "gpu")


if __name__ == "__main__":
    unittest.main(defaultTest=[HealthyHost.__name__, OtherHosts.__name__], verbosity=2)
