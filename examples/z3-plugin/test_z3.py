from crosscount_z3 import Z3

from crosscount.harness.conformance import SolverConformance


class TestZ3(SolverConformance):
    solver = Z3()
    largest_n = 5
    random_cases = 10
