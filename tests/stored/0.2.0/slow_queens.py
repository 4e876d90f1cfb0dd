from crosscount.solvers import Solver


class SlowQueens(Solver):
    def supports(self, instance):
        return instance.problem == "queens"

    def solutions(self, instance, placed=()):
        if len(placed) == instance.n:
            yield placed
            return
        for column in instance.domains[len(placed)]:
            if all(abs(column - other) not in (0, len(placed) - row) for row, other in enumerate(placed)):
                yield from self.solutions(instance, (*placed, column))
