"""Three bus lines have distinct periods and offsets, and at least one meets the train at minute 7.

There are 78 solutions. CP-SAT 10.0.0rc1 miscounts them with its default parameters.
"""

from ortools.sat.python import cp_model

LINES = range(3)

model = cp_model.CpModel()
period = [model.new_int_var(2, 4, f"period[{line}]") for line in LINES]
offset = [model.new_int_var(0, 3, f"offset[{line}]") for line in LINES]
meets = [model.new_bool_var(f"meets[{line}]") for line in LINES]
for line in LINES:
    model.add(offset[line] < period[line])
    model.add_modulo_equality(offset[line], 7, period[line]).only_enforce_if(meets[line])
model.add_all_different(period)
model.add_all_different(offset)
model.add(sum(meets) >= 1)
