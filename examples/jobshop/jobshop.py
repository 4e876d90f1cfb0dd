"""Minimise the makespan of a job shop. Usage: python jobshop.py DATA_FILE

Each line of DATA_FILE is a job: a machine and a duration for each of its tasks, in order.
"""

import sys
from collections import defaultdict
from itertools import batched
from pathlib import Path

from ortools.sat.python import cp_model

lines = Path(sys.argv[1]).read_text().splitlines()
jobs = [list(batched(map(int, line.split()), 2, strict=True)) for line in lines]
horizon = sum(duration for tasks in jobs for _, duration in tasks)

model = cp_model.CpModel()
makespan = model.new_int_var(0, horizon, "makespan")
intervals_by_machine = defaultdict(list)
for job, tasks in enumerate(jobs):
    previous_end = 0
    for index, (machine, duration) in enumerate(tasks):
        start = model.new_int_var(0, horizon, f"start[{job},{index}]")
        intervals_by_machine[machine].append(model.new_fixed_size_interval_var(start, duration, ""))
        model.add(start >= previous_end)
        previous_end = start + duration
    model.add(makespan >= previous_end)
for intervals in intervals_by_machine.values():
    model.add_no_overlap(intervals)
model.minimize(makespan)

solver = cp_model.CpSolver()
solver.parameters.num_workers = 1
print(solver.status_name(solver.solve(model)), solver.objective_value)
