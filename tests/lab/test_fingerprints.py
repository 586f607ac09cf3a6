import pytest

CODE = """
LIMIT = 5
START = 0

def within(value):
    return value <= LIMIT  # A comment.

def modest(trial):
    return Check(expected=True, observed=within(trial.world.total), explanation="", evidence=[])

def started(random):
    world = Counter(random)
    world.total = START
    return world

def unused(): return 1

e = evaluation("echo ok", modest, says("ok"), world=started, faults=[Fault("add", status=503)])
"""


async def digests(lab):
    (scenario,) = (await lab.validate()).scenarios
    return {"world": scenario.world_digest, "verifier": scenario.verifier_digest}


@pytest.mark.parametrize(
    ("changed", "edits"),
    [
        (
            ["verifier"],
            {"LIMIT = 5": "LIMIT = 6", "value <=": "value <", 'modest, says("ok")': 'modest, says("")'},
        ),
        (["world"], {"START = 0": "START = 1", "status=503": "status=500", "+= amount": "-= amount"}),
        ([], {"# A comment.": "\n\n", "return 1": "return 2", '"echo ok"': '"echo no"'}),
    ],
)
async def test_an_edit_changes_only_the_digest_of_what_it_reaches(lab, changed, edits):
    before, file = await digests(lab.write(CODE)), lab.folder / "evaluations.py"
    original = file.read_text()
    for old, new in edits.items():
        assert old in original
        file.write_text(original.replace(old, new))
        after = await digests(lab)
        assert [name for name in before if before[name] != after[name]] == changed, old


async def test_a_data_file_is_part_of_the_world_and_the_folders_place_is_not(lab):
    before = await digests(lab.write(CODE))
    lab.root = lab.root.rename(lab.root.with_name("moved"))
    assert await digests(lab) == before
    (lab.root / "forgehand-lab" / "seeds.json").write_text("{}")
    assert (await digests(lab))["world"] != before["world"]
