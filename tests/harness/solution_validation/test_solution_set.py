from itertools import product
from random import Random

from crosscount.harness.fuzzing.generators import generate_model
from crosscount.harness.solution_validation.solution_set import SolutionSet


def test_incremental_validation_equals_full_validation():
    mixed_stream_count = 0
    for seed in range(300):
        model = generate_model(Random(seed)).replace_unvalidated(helpers=0)
        stream = list(product(*model.domains))
        stream = Random(seed).sample(stream, min(len(stream), 60))
        allowed = set(filter(model.allows, stream))
        solutions = SolutionSet(model)
        solutions.add_solutions([*stream, (99,) * len(model.domains) + (0,)])
        assert set(solutions.validated) == allowed, seed
        mixed_stream_count += 0 < len(allowed) < len(stream)
    assert mixed_stream_count > 100
