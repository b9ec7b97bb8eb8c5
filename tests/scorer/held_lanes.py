"""Lanes whose jobs run only when the test says so."""

from concurrent.futures import Future

from consumers.scorer.lanes import keeper


class HeldWorkers:
    """Stands in for the threads of every session."""

    def __init__(self, monkeypatch):
        self.jobs = []  # that wait: (job, its future, the seconds that it is expected to take)
        self.holding = True
        monkeypatch.setattr(keeper, "LaneWorkers", lambda: self)

    def submit(self, job, expected_s):
        self.jobs.append((job, future := Future(), expected_s))
        if not self.holding:
            self.release()
        return future

    def run_one(self, index=0):
        job, future, _ = self.jobs.pop(index)
        future.set_result(job())

    def release(self):
        """Run all jobs, and each later one at once."""
        self.holding = False
        while self.jobs:
            self.run_one()

    def close(self):
        self.jobs.clear()
