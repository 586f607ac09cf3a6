import asyncio
import shlex

import pytest

GET = """import socket, sys
connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
connection.sendall(b"x" * 300_000)
connection.shutdown(socket.SHUT_WR)
print(connection.makefile().read())"""


@pytest.fixture
async def ports():
    """Two services that each say how many bytes they were sent."""

    async def count(reader, writer):
        writer.write(b"got %d" % len(await reader.read()))
        writer.close()

    servers = [await asyncio.start_server(count, "127.0.0.1", 0) for _ in range(2)]
    yield [server.sockets[0].getsockname()[1] for server in servers]
    for server in servers:
        server.close()


def get(box, port):
    return shlex.join([box.python, "-c", GET, str(port)])


async def test_a_command_reaches_a_linked_port(every, ports):
    async with every.open() as box:
        outcome = await box.run(get(box, ports[0]), seconds=60, ports=ports[:1])
    assert (outcome.exit_code, outcome.output) == (0, "got 300000\n")


async def test_other_ports_and_later_commands_stay_cut_off(confined, ports):
    async with confined.open() as box:
        other = await box.run(get(box, ports[1]), seconds=60, ports=ports[:1])
        later = await box.run(get(box, ports[0]), seconds=60, ports=ports[1:])
    assert "ConnectionRefusedError" in other.output
    assert "ConnectionRefusedError" in later.output


async def test_the_host_talks_to_a_command_while_it_runs(every):
    heard = []

    async def talk(reader, writer):
        for word in (b"one\n", b"two\n"):
            writer.write(word)
            heard.append(await reader.readline())

    command = 'while read -r word; do echo "$GREETING $word"; done; echo ended >&2; exit 3'
    async with every.open() as box:
        outcome = await box.run(command, seconds=60, env={"GREETING": "hello"}, talk=talk)
    assert heard == [b"hello one\n", b"hello two\n"]
    assert (outcome.exit_code, outcome.output) == (3, "ended\n")


async def test_an_error_in_the_talk_is_raised(host):
    async def talk(reader, writer):
        raise LookupError("lost")

    async with host.open() as box:
        with pytest.raises(LookupError, match="lost"):
            await box.run("cat", seconds=60, talk=talk)


async def test_a_long_temp_path_does_not_matter(host, ports):
    deep = host.root / ("deep" * 40)
    deep.mkdir()
    host.env["TMPDIR"] = str(deep)
    async with host.open() as box:
        assert (await box.run(get(box, ports[0]), seconds=60, ports=ports)).output == "got 300000\n"
