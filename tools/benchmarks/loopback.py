"""A real `dask scheduler` and `dask worker` processes on loopback, for benchmarks and tests."""

import os
import subprocess
import sys

from distributed import Client

PATIENCE = 120  # seconds


class Cluster:
    def __init__(self, folder, homes):
        """A worker starts in each of the `homes`."""
        self._folder, self._processes = folder, []
        self._dask("scheduler", "--port", "0", home=folder)
        self.workers = list(map(self.start_worker, homes))

    def __enter__(self):
        try:
            file = self._folder / "scheduler.json"
            self.client = Client(scheduler_file=file, timeout=PATIENCE, set_as_default=False)
            self.address = self.client.scheduler.address
            self.wait_for(len(self.workers))
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self._stop()

    def start_worker(self, home):
        return self._dask("worker", "--nthreads", "1", "--no-nanny", home=home)

    def wait_for(self, workers):
        self.client.wait_for_workers(workers, timeout=PATIENCE)

    def _dask(self, *command, home):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        common += ["--scheduler-file", self._folder / "scheduler.json"]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *common],
            stderr=subprocess.DEVNULL,
            env=environment,
            cwd=home,
        )
        self._processes.append(process)
        return process

    def _stop(self):
        for process in self._processes:
            process.kill()
            process.wait()
