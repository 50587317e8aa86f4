"""What only a server has: passwords, and connections to lose."""

import postgres
import psycopg
import pytest

import sutra

SOURCE = 'graph G at ""; function int main(string s) { G.add(s, "is", "here"); return length(G); }'


def opened(place):
    return sutra.compile(SOURCE, substrate="random:64", sources={"G": place})


def test_the_password_may_come_from_the_environment(server, monkeypatch):
    place = server.new_place().replace(f":{postgres.PASSWORD}", "")
    with pytest.raises(sutra.SutraError, match="password"):
        opened(place).run("a")
    monkeypatch.setenv("PGPASSWORD", postgres.PASSWORD)
    assert opened(place).run("a") == 2


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://sutra:hunter2@127.0.0.1:{}/postgres",
        "postgresql://sutra@127.0.0.1:{}/postgres?password=hunter2",
        "postgres://sutra:x/hunter2@127.0.0.1:{}/postgres",
        "postgres://sutra:x@hunter2@127.0.0.1:{}/postgres",
        "postgres://sutra:hunter2%zz@127.0.0.1:{}/postgres",
    ],
)
def test_no_message_shows_a_password(server, url, command, tmp_path):
    url = url.format(server.port)
    (tmp_path / "p.su").write_text(f'graph G at "{url}"; print(length(G));')
    (tmp_path / "slip.su").write_text(f'rows R from "{url}"; print(lenght(R));')
    for words in (("run", "p.su"), ("check", "slip.su"), ("store", "info", url)):
        result = command(*words)
        assert result.returncode == 1
        assert "hunter2" not in result.stdout + result.stderr


def test_a_lost_connection_is_an_error_and_the_next_call_reconnects(server):
    program = opened(server.new_place().replace("#", "?application_name=victim#"))
    program.run("a")
    with psycopg.connect(server.url, autocommit=True) as admin:
        victims = "FROM pg_stat_activity WHERE application_name = 'victim'"
        admin.execute(f"SELECT pg_terminate_backend(pid, 5000) {victims}")
    with pytest.raises(sutra.SutraError, match=r"connection to .* was lost"):
        program.run("b")
    assert program.run("c") == 3


def test_a_schema_that_is_no_store_is_left_alone(server):
    with psycopg.connect(server.url, autocommit=True) as admin:
        admin.execute("CREATE SCHEMA sutra_mine; CREATE TABLE sutra_mine.node (x int)")
    with pytest.raises(sutra.SutraError, match="not a Sutra store"):
        opened(f"{server.url}#mine").run("a")
