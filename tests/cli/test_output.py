import json

from forgehand.cli.output import write_json


def test_json_gives_a_ci_runner_no_command_and_reads_back_the_same(capsys):
    document = {"summary": "##[error]a\n::stop-commands::b \\::: ###[group] ##vso[task.complete]", "::": 1}
    write_json(document)
    written = capsys.readouterr().out
    assert not any(command in written for command in ("::", "##[", "##vso["))
    assert json.loads(written) == document
