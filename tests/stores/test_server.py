"""What only a server has: passwords, rights, pools, and connections to lose."""

import os
import uuid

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


BULK = """codebook C at "";
function string main(list<string> labels, string one) {
    foreach (var label in labels) { C.add(label); }
    return snap(embed(one), C);
}"""


def works(place, command, tmp_path):
    """Enough rows to rebuild the index, and enough calls for statements to be prepared."""
    (tmp_path / "words.txt").write_text("".join(f"wörd {i}\n" for i in range(2500)), "utf-8")
    done = command("store", "import", place, "words.txt", "--substrate", "random:64")
    assert done.returncode == 0, done.stderr
    program = sutra.compile(BULK, substrate="random:64", sources={"C": place})
    for i in range(12):
        assert program.run([f"東京 {i}", f"x{i}"], f"東京 {i}") == f"東京 {i}"
    return program.run([], "wörd 7") == "wörd 7"


def new_database(server, *statements, options=""):
    name = f"d{uuid.uuid4().hex}"
    with psycopg.connect(server.url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} {options}")
    as_admin(url := server.url.removesuffix("postgres") + name, *statements)
    return url


def as_admin(url, *statements):
    with psycopg.connect(url, autocommit=True) as admin:
        for statement in statements:
            admin.execute(statement)


def new_user(server, url):
    name = f"u{uuid.uuid4().hex}"
    as_admin(server.url, f"CREATE USER {name} PASSWORD '{postgres.PASSWORD}'")
    return name, url.replace("//sutra:", f"//{name}:")


def test_behind_pgbouncer(server, command, tmp_path):
    if not postgres.pgbouncer():
        assert not os.environ.get("CI"), "CI must test behind PgBouncer"
        pytest.skip("install pgbouncer to test stores behind it")
    with server.pooled() as url:
        assert works(f"{url}#pooled", command, tmp_path)


def test_a_database_with_no_encoding(server, command, tmp_path):
    url = new_database(server, options="ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    assert works(url, command, tmp_path)


def test_a_schema_made_beforehand_with_pgvector_off_the_path(server, command, tmp_path):
    url = new_database(server, 'CREATE SCHEMA "Ext"', 'CREATE EXTENSION vector SCHEMA "Ext"')
    user, own_url = new_user(server, url)
    as_admin(
        url,
        "CREATE SCHEMA sutra; CREATE TABLE sutra.notes (x int)",
        f'GRANT USAGE ON SCHEMA "Ext" TO {user}; GRANT ALL ON SCHEMA sutra TO {user}',
    )
    assert works(own_url, command, tmp_path)


def test_a_user_who_does_not_own_the_tables(server, command, tmp_path):
    opened(url := new_database(server)).run("a")
    user, own_url = new_user(server, url)
    rights = f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA sutra TO {user}"
    as_admin(url, f"GRANT USAGE ON SCHEMA sutra TO {user}", rights)
    assert works(own_url, command, tmp_path)


def test_two_urls_of_one_database(server):
    source = 'graph G at ""; codebook C at ""; G.add("a", "b", "c"); C.add("d");'
    url = new_database(server)
    other = f"{url}?application_name=other"
    sutra.compile(source, substrate="random:64", sources={"G": url, "C": f"{other}#two"}).run()
    with pytest.raises(sutra.SutraError, match="are one store"):
        sutra.compile(source, substrate="random:64", sources={"G": url, "C": other}).run()
