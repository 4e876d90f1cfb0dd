"""CP-SAT 9.15 and 10.0.0rc1 miscount this with their default parameters. There are six solutions."""

from ortools.sat.python import cp_model

model = cp_model.CpModel()
x, p = model.new_int_var(-2, 2, "x"), model.new_bool_var("p")
model.add_modulo_equality(x + 1, x - 1, x + 3).only_enforce_if(p)
