import json

import pytest
from grammar import PRODUCTIONS
from program_generator import derive, generate_program
from serde_generator import generate_config


@pytest.mark.parametrize("generate", [generate_program, generate_config])
def test_seed_decides_the_case(generate):
    assert generate(1, 0) == generate(1, 0) != generate(2, 0)


def test_a_thousand_programs_use_nearly_every_production():
    used = {origin for index in range(1000) for origin in derive(1, index)[1]}
    assert len(used) > 0.95 * len(PRODUCTIONS)


def test_damage_leaves_documents_as_json():
    documents = [json.loads(generate_config(1, index)[1]) for index in range(200)]
    assert sum(isinstance(document, dict) for document in documents) > 150
