"""A faulty solver: it reports the first solution as the optimum."""

from itertools import islice, product

from crosscount.solvers import Solver


class FirstSolution(Solver):
    def supports(self, instance):
        return True

    def solutions(self, instance):
        return filter(instance.allows, product(*instance.domains))

    def optimise(self, instance):
        return islice(self.solutions(instance), 1)
