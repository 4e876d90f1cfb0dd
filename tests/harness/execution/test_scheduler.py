import threading
from collections import Counter
from contextlib import closing

from crosscount.harness.execution.executor import WorkerLost
from crosscount.harness.execution.local_executor import LocalExecutor
from crosscount.harness.execution.scheduler import MAX_LOSSES, SchedulingPolicy, map_unordered, schedule_tasks


class FakeJob:
    def __init__(self):
        self.lock, self.calls = threading.Lock(), []

    def cancel(self):
        self.calls.append("cancel")

    def close(self):
        self.calls.append("close")


def test_slots_run_concurrently_and_no_job_has_two_tasks():
    jobs, barrier = [FakeJob(), FakeJob()], threading.Barrier(2)

    def compute_square(job, number):
        assert job.lock.acquire(blocking=False)
        barrier.wait(30)
        job.lock.release()
        return number**2

    with closing(LocalExecutor(jobs)) as executor:
        assert dict(map_unordered(executor, compute_square, range(8))) == {
            number: number**2 for number in range(8)
        }
    assert [job.calls for job in jobs] == [["cancel", "close"]] * 2


def test_a_lost_item_is_retried_last_and_then_abandoned():
    attempts = Counter()

    def run_item(job, item):
        attempts[item] += 1
        if item == "fatal" or (item == "preempted" and attempts[item] == 1):
            raise WorkerLost
        return item.upper()

    with closing(LocalExecutor([FakeJob()])) as executor:
        finished = list(map_unordered(executor, run_item, ["preempted", "fatal", "healthy"]))
    assert finished == [("healthy", "HEALTHY"), ("preempted", "PREEMPTED"), ("fatal", None)]
    assert attempts == {"healthy": 1, "preempted": 2, "fatal": MAX_LOSSES}


def test_short_items_are_batched_except_at_the_start_and_the_end():
    with closing(LocalExecutor([FakeJob()])) as executor:
        finished = schedule_tasks(
            executor,
            range(500),
            lambda batch: executor.submit_task(lambda job: 0),
            SchedulingPolicy(batch_seconds=100),
        )
        batches = [batch for batch, _ in finished]
    assert [item for batch in batches for item in batch] == list(range(500))
    assert (len(batches[0]), len(batches[-1]), len(batches) < 30) == (1, 1, True)
