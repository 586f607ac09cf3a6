"""Finding, scaffolding and validating evaluations."""

import re
import shlex
import subprocess
import zipfile

import pytest

from forgehand.failures import ForgehandError
from forgehand.lab import discovery, scaffold

PARTS = ("world", "verifier", "target", "gateway", "coverage")
_PLACEHOLDER = re.compile(r'placeholder\(("+)(\w+), such as (.*?)\1\)')


async def refusal(attempt):
    with pytest.raises(ForgehandError) as raised:
        await attempt
    return raised.value


def fill(lab, *, but=None):
    """With what each placeholder itself suggests."""
    file = lab.folder / "evaluations.py"
    file.write_text(
        _PLACEHOLDER.sub(lambda found: found[0] if found[2] == but else found[3], file.read_text())
    )


@pytest.mark.parametrize("part", PARTS)
async def test_a_scaffold_with_a_placeholder_does_not_validate(lab, part):
    fill(lab, but=part)
    error = await refusal(lab.validate())
    assert error.category == "invalid_evaluation"
    assert re.findall(r"evaluations.py:\d+: (\w+)", error.message) == [part]


async def test_the_scaffolds_own_suggestions_validate(lab, model):
    fill(lab)
    before = sorted(lab.root.rglob("*"))
    report = await lab.using(model).validate()
    assert (len(report.scenarios), report.provenance.locked, report.provenance.packages) == (2, True, ())
    assert (sorted(lab.root.rglob("*")), model.requests, lab.store.recent(1)) == (before, [], [])


async def test_no_code_runs_untrusted_or_on_inspection(lab, tmp_path):
    lab.write(f"open('{tmp_path}/ran', 'w')\ne = Evaluation(name='named'), Scenario(f'n{{1}}')")
    outline = discovery.outline(lab.folder)
    assert (outline.evaluations[-1], outline.scenarios) == ("named", ("one", "<computed from f'n{1}'>"))
    assert (await refusal(lab.validate(trusted=False))).category == "untrusted_evaluation"
    assert not (tmp_path / "ran").exists()


def test_evaluations_are_found_in_a_monorepo(tmp_path):
    for name in ("apps/a", "apps/b", "node_modules/c", ".cache/d"):
        (tmp_path / name / "src").mkdir(parents=True)
        scaffold.write_evaluation(tmp_path / name)
    a, b = (tmp_path / "apps" / name / "forgehand-lab" for name in "ab")
    assert discovery.find_all(tmp_path) == [a, b]
    assert {discovery.find_one(path) for path in (a, a.parent, a / "evaluations.py", a.parent / "src")} == {a}
    with pytest.raises(ForgehandError, match="Several"):
        discovery.find_one(tmp_path)
    (b / "evaluations.py").write_bytes(b"\xef\xbb\xbfx = Evaluation('saved')\r\n")
    (b / "broken.py").write_text("def (")
    outline = discovery.outline(b)
    assert (outline.evaluations, outline.errors[0][:10]) == (("saved",), "broken.py:")


def test_existing_files_are_kept(lab):
    (lab.folder / "evaluations.py").write_text("mine")
    assert scaffold.write_evaluation(lab.root)[lab.folder / "evaluations.py"] == "kept"
    skill, other = scaffold.write_skill(lab.root, force=False)
    skill.write_text("mine")
    assert scaffold.write_skill(lab.root, force=False) == {skill: "kept", other: "unchanged"}
    assert scaffold.write_skill(lab.root, force=True)[skill] == "replaced"
    assert skill.read_text().startswith("---\nname: forgehand-lab\n")


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("", "assigns no `Evaluation`"),
        ("import pydantic", "No module named 'pydantic' (evaluations.py:"),
        ("os._exit(0)", "ended its process"),
        ("e = evaluation('  ')", "demo.target.command"),
        ("e = evaluation('x', name='../up')", "../up.name"),
        ("e = evaluation('x', target={'build': 'make'})", "demo.target.build"),
        ("e = evaluation('x', target={'files': ['forgehand-lab']})", "is protected"),
        ("e = evaluation('x', advisory(says('a')))", "could never fail"),
        ("e = evaluation('x', judged('a', 'b'))", "needs a gateway"),
        ("e = evaluation('x', tools=['ad'])", "which no world has"),
        ("e = evaluation('x', name='my agent')", "'my agent' should be at most 80 letters, digits"),
        ("e = evaluation('x', world=lambda random: 3)", "should be a `World`"),
        ("e = [evaluation('x'), evaluation('y', name='Demo')]", "two evaluations"),
        ("e = evaluation('x'); e.coverage.behaviours['b'] = 'B.'", "no scenario covers the behaviour `b`"),
    ],
)
async def test_a_wrong_declaration_is_named(lab, code, said):
    error = await refusal(lab.write(code).validate())
    assert error.category == "invalid_evaluation"
    assert said in error.message


def add_local_package(lab):
    with zipfile.ZipFile(lab.folder / "helper-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("helper.py", "WORD = 'ok'")
        wheel.writestr("helper-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: helper\nVersion: 1.0\n")
        wheel.writestr(
            "helper-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("helper-1.0.dist-info/RECORD", "")
    project = lab.folder / "pyproject.toml"
    source = '[tool.uv.sources]\nhelper = {path = "helper-1.0-py3-none-any.whl"}\n'
    project.write_text(project.read_text().replace("dependencies = []", 'dependencies = ["helper"]') + source)


async def test_a_stale_lock_gives_the_command_that_mends_it(lab):
    lab.env |= {"UV_OFFLINE": "1"}
    add_local_package(lab.write("import helper\ne = evaluation('echo ok', says(helper.WORD))"))
    lock = (lab.folder / "uv.lock").read_text()
    error = await refusal(lab.run())
    assert error.category == "stale_lock"

    loose = await lab.run(allow_unlocked=True)
    assert (loose.outcome, loose.provenance.locked, loose.provenance.packages) == (
        "pass",
        False,
        ("helper==1.0",),
    )
    assert (lab.folder / "uv.lock").read_text() == lock

    subprocess.check_call(shlex.split(error.next_step.split("`")[1]), env=lab.env)  # noqa: ASYNC221
    assert (await lab.run(allow_unlocked=True)).provenance.locked
    (lab.folder / "uv.lock").unlink()
    assert "is missing" in (await refusal(lab.run())).message
