"""Each parser gives a mutated sample a result or its documented error. The model readers' own tests have more."""

import json
import re
from itertools import product
from pathlib import Path
from random import Random

import pytest

from crosscount.harness.cases.expected_answers import apply_expected_answers
from crosscount.harness.cases.selection import select_cases
from crosscount.harness.events import ignore_event
from crosscount.harness.explanation.assumptions import parse_assumptions
from crosscount.harness.fuzzing.generators import generate_model
from crosscount.problems import InputError, Instance, formats, load_instance, read_board, variables
from crosscount.problems.arrays import Name
from crosscount.problems.provenance import Source
from crosscount.problems.symmetries.group import build_group
from crosscount.solvers.programs.cnf_decoder import InvalidAssignment
from crosscount.solvers.programs.exchange_formats import load_exchange_format

MUTATION_COUNT = 300
NUMBERS = ["-1", "0", "1", "2", "3", "7", "1.5", "1e999", "9" * 12, "9" * 19, "9" * 5000]
EXTRA_TOKENS = [*NUMBERS, "²", "٣", "é", "null", "true", '"', "\n", "[" * 500]
NAMED_MODEL = Instance(
    "custom",
    0,
    [range(2)] * 4 + [range(1, 4)] * 3 + [range(2)] * 4 + [range(3)] * 2,
    names=(
        Name("m", (2, 2)),
        Name("colour", (3,), (("Ann", "Bo", "Cy"),), ((1, "Red"), (2, "Green"), (3, "Blue"))),
        Name("team", (2, 2), (("1", "2"), ("1", "3")), (), True),
        Name("y_0"),
        Name("y_1"),
    ),
)
X = variables(2)
ENGINE_MODEL = Instance("custom", 2, [range(3)] * 2, [X[0] - X[1] <= 1])
ENGINE_OUTPUTS = {
    "fzn": "x = array1d(1..3, [1, 2, 0]);\n----------\n%%%mzn-stat: objectiveBound=3\n==========",
    "xcsp3": "v <instantiation> <list> x[0..1] </list> <values> 1x2 </values> </instantiation>\ns SATISFIABLE\n"
    "v <instantiation> <list> x[] </list> <values> 1 1 </values> </instantiation>\nd FOUND SOLUTIONS 1",
    "cnf": "s SATISFIABLE\nv 1 2 -3 -4 -5 6 -7 0\nc s exact arb frac 22/1\nc s exact double prec-sci 2.0e+00\ns mc 9",
    "json": "[1, 2]\n[0, 1]\ncount 2",
}


def mutate_samples(samples):
    """Yield `samples` with one to three tokens inserted, replaced or deleted."""
    random = Random(0)
    token_lists = [re.findall(r'"\w*"|\w+|\s+|.', sample) for sample in samples]
    for _ in range(MUTATION_COUNT):
        tokens = list(random.choice(token_lists))
        for _ in range(random.choice([1, 1, 2, 3])):
            index = random.randrange(len(tokens))
            pool = random.choice([EXTRA_TOKENS, random.choice(token_lists)])
            if random.random() < 0.5:
                tokens[index : index + random.choice([0, 1, 3])] = random.choices(pool, k=random.randrange(2))
            elif numbers := [index for index, token in enumerate(tokens) if token.isdigit()]:
                tokens[random.choice(numbers)] = random.choice(NUMBERS)  # the syntax mostly stays valid
            tokens = tokens or [""]
        yield "".join(tokens)


def check_parser(parse_text, samples, error_type=InputError):
    """Assert that `parse_text` accepts `samples` and some mutations of them, and raises `error_type` for the others."""
    for sample in samples:
        parse_text(sample)
    rejected_count = 0
    for text in mutate_samples(samples):
        try:
            parse_text(text)
        except error_type as error:
            assert not re.search(r"(Index|Key|Type|Value|Attribute|Recursion)Error", str(error)), text
            rejected_count += 1
    assert 0 < rejected_count < MUTATION_COUNT


def write_file(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def test_dimacs_clauses_are_those_of_the_text():
    def read_clauses(text):
        instance = formats.read(Source(write_file("model.cnf", text)))
        lines = [line.strip() for line in text.split("\n")]
        tokens = [token for line in lines if line[:1] not in "cp" for token in line.split()]
        clauses = [[]]
        for literal in map(int, tokens):
            if literal:
                clauses[-1].append(literal)
            else:
                clauses.append([])
        numbers = [
            int(re.sub(r"\D", "", instance.get_variable_name(index)))
            for index in range(len(instance.domains))
        ]
        for values in product(range(2), repeat=min(len(numbers), 4)):
            assignment = (*values, *[0] * (len(numbers) - len(values)))
            literals = {
                number if value else -number for number, value in zip(numbers, assignment, strict=True)
            }
            assert instance.allows(assignment) == all(
                literals.intersection(clause) for clause in clauses[:-1]
            ), text
        assert all(map(instance.find_location, instance.constraints)), text

    check_parser(read_clauses, ["c p show 2 4 0\np cnf 4 3\n1 -2 0\n2 3\n-4 0 -1 4 0\n"])


def test_instance_json_survives_a_round_trip():
    def load_and_save(text):
        instance = load_instance(write_file("model.json", text))
        assert (
            load_instance(write_file("copy.json", formats.serialize_instance(instance, "json"))) == instance
        )
        if all(instance.domains):
            instance.allows([domain[0] for domain in instance.domains])

    documents = [
        json.loads(formats.serialize_instance(generate_model(Random(seed)), "json")) for seed in range(20)
    ]
    scaling = {
        "version": 3,
        "minimize": {"terms": [[0, 1]]},
        "objective_scale": "1/3",
        "objective_offset": "-2.5",
    }
    documents += [json.loads(formats.serialize_instance(NAMED_MODEL, "json")) | scaling] * 10
    check_parser(load_and_save, list(map(json.dumps, documents)))


def test_flatzinc_json():
    document = {
        "variables": {
            "x": {"type": "int", "domain": [[1, 3]]},
            "y": {"type": "int", "rhs": "x"},
            "s": {"type": "set of int", "domain": [[1, 2]]},
        },
        "arrays": {"a": {"a": ["x", 2], "ann": [{"id": "output_array", "args": [[{"set": [[0, 1]]}]]}]}},
        "constraints": [{"id": "int_lin_le", "args": [[1, 2], "a", 7]}, {"id": "set_in", "args": ["y", "s"]}],
        "output": ["a", "s"],
        "solve": {"method": "minimize", "objective": "x"},
    }
    check_parser(lambda text: formats.read(Source(write_file("model.json", text))), [json.dumps(document)])


def test_cpsat_proto():
    text = """variables { name: "x" domain: [0, 3] } variables { name: "b" domain: [0, 1] }
        constraints { enforcement_literal: -2 linear { vars: [0, 1] coeffs: [1, 2] domain: [0, 2] } }
        constraints { table { vars: [0, 1] values: [0, 1, 2, 0] } } objective { vars: 0 coeffs: 1 }"""
    check_parser(lambda text: formats.read(Source(write_file("model.pbtxt", text))), [text])


def test_boards():
    samples = [".Q..\n....\n....\n....\n", "letting n = 6\nletting init = [[0, 1], [2, 5]]"]
    check_parser(lambda text: read_board(write_file("board.txt", text)), samples)


def test_symmetries():
    samples = [
        "rows(m, team)",
        "values(colour except Red,2)",
        "values(team)",
        "square(m)",
        "positions(y_0,y_1)",
        "cycle(y)",
    ]
    check_parser(lambda text: build_group(text, NAMED_MODEL), samples)


def test_assumptions():
    samples = [
        "m[0][1]=1, colour[Ann]='Red'; y_0==2",
        "m=[[1,_],[0,1]],team[2]={1,3}",
        "m=[|1,0|0,1|],team=[{},_]",
    ]
    check_parser(lambda text: parse_assumptions(text, NAMED_MODEL), samples)


def test_expected_answers():
    series = select_cases("4..5", {}, ignore_event)

    def apply_answers(text):
        case_set = apply_expected_answers(series, write_file("answers.csv", text), ignore_event)
        return case_set.cases

    check_parser(apply_answers, ["case,answer\n4,2\nN=5,10\n", '# title\nanswer;case\n"2";4\n'])


@pytest.mark.parametrize("format", ENGINE_OUTPUTS)
def test_engine_output(format):
    build_model_file = load_exchange_format(format).build_model_file

    def decode_output(output):
        _, parser, decoder = build_model_file(ENGINE_MODEL, ())
        for text in parser.iterate_solution_texts(output.encode().splitlines()):
            assert {*map(type, next(decoder.iterate_solutions(text)))} <= {int}
            assert decoder.count_solutions(text) > 0

    check_parser(decode_output, [ENGINE_OUTPUTS[format]], (ValueError, InvalidAssignment))


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("fzn", "x = [1.5, 2, 0];"),
        ("fzn", "x = [null, 2, 0];"),
        ("xcsp3", "<list> x[] </list> <values> 1x999999999999 </values>"),
        ("xcsp3", "<list> x[0..999999999999] </list> <values> 1 1 </values>"),
    ],
)
def test_malformed_solution_is_neither_rounded_nor_expanded(format, text):
    decoder = load_exchange_format(format).build_model_file(ENGINE_MODEL, ()).decoder
    with pytest.raises(ValueError, match=r"integers|values"):
        next(decoder.iterate_solutions(text))
