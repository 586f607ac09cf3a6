import pytest

from forgehand.agents.tree_tools import TreeTools
from forgehand.symbols.index import SymbolIndex
from forgehand.vcs.local import local_change


@pytest.fixture
def call(repo):
    files = {
        "src/a.py": "def parse(text):\n    return text\n",
        "src/deep/b.py": "parse('x')\n",
        "logo.png": b"\0\1",
    }
    repo.commit("Add the parser", files | {"long.txt": "line\n" * 1000})
    repo.branch("change")
    repo.commit("Use it", {"c.py": "x = 1\n"})
    repo.write({"src/a.py": "not at the reviewed revision\n"})
    with local_change(repo.path, head="change") as change:
        tools = {tool.name: tool for tool in TreeTools(change.head, SymbolIndex(change.head)).all()}
        yield lambda tool, **arguments: tools[tool].run(tools[tool].arguments(**arguments))


async def test_tools_serve_the_reviewed_revision(call):
    assert await call("read_file", path="./src/a.py", start_line=2) == "2     return text"
    assert await call("search", pattern=r"parse\('") == "src/deep/b.py:1: parse('x')"
    assert await call("list_files", path="src/") == "a.py\ndeep/"
    assert "src/a.py:\n1 def parse(text):" in await call("find_symbol", name="parse")
    assert "Add the parser" in await call("blame", path="src/a.py", end_line=1)


async def test_long_output_is_bounded_and_says_so(call):
    assert (await call("read_file", path="long.txt")).endswith("400 line\n[The file has 1000 lines.]")
    assert (await call("search", pattern="line")).endswith("Narrow the search.]")


@pytest.mark.parametrize("path", ["src/aa.py", "../repo/c.py", "/c.py", "src", ".git/config"])
async def test_a_missing_path_gets_a_final_answer(call, path):
    with pytest.raises(ValueError, match="do not ask again"):
        await call("read_file", path=path)


async def test_a_binary_file_is_never_sent(call):
    with pytest.raises(ValueError, match="binary"):
        await call("read_file", path="logo.png")
