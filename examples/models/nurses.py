"""Three nurses cover two shifts on each of three days. An ordinary OR-Tools script."""

from ortools.sat.python import cp_model

NURSES, DAYS, SHIFTS = range(3), range(3), range(2)

model = cp_model.CpModel()
shift = {(n, d, s): model.new_bool_var(f"shift[{n},{d},{s}]") for n in NURSES for d in DAYS for s in SHIFTS}
for d in DAYS:
    for s in SHIFTS:
        model.add_exactly_one(shift[n, d, s] for n in NURSES)
    for n in NURSES:
        model.add_at_most_one(shift[n, d, s] for s in SHIFTS)

max_shifts = model.new_int_var(0, 2, "most")
for n in NURSES:
    model.add(sum(shift[n, d, s] for d in DAYS for s in SHIFTS) <= max_shifts)

solver = cp_model.CpSolver()
print(solver.status_name(solver.solve(model)))
