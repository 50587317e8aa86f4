"""A real PostgreSQL with pgvector, on loopback, for the length of a test run."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cret-word"
_POOL = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
server_reset_query_always = 1
log_connections = 0
log_disconnections = 0
"""


def pgbouncer():
    return shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


def programs():
    """The folder of a PostgreSQL that has pgvector, if there is one."""
    for entry in os.get_exec_path():
        config = Path(entry, "initdb").resolve().with_name("pg_config")
        if config.with_name("initdb").exists() and config.exists():
            shared = subprocess.check_output([config, "--sharedir"], text=True).strip()
            if Path(shared, "extension/vector.control").exists():
                return config.parent
    return None


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Server:
    def _run(self, name, *words):
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to be root
        if user:
            shutil.chown(self._home, user)
        subprocess.run(
            [programs() / name, "-D", self._home / "data", *words],
            user=user,
            cwd=self._home,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def __enter__(self):
        self._home, self.port = Path(tempfile.mkdtemp()), free_port()
        (self._home / "password").write_text(PASSWORD)
        self._run("initdb", "-U", "sutra", "-A", "scram-sha-256", "-E", "UTF8", "--pwfile=password")
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "-l", "log", "-o", options)
        self.url = f"postgresql://sutra:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        return self

    def new_place(self):
        return f"{self.url}#t{uuid.uuid4().hex}"

    @contextmanager
    def pooled(self):
        """The URL of a PgBouncer in transaction mode, which forgets each transaction's session."""
        port, settings = free_port(), self._home / "pgbouncer.ini"
        (self._home / "users").write_text(f'"sutra" "{PASSWORD}"')
        settings.write_text(_POOL.format(server=self.port, port=port))
        user = "nobody" if os.geteuid() == 0 else None
        words = [pgbouncer(), settings]
        with subprocess.Popen(words, user=user, cwd=self._home, stderr=subprocess.PIPE) as pool:
            try:
                next(line for line in pool.stderr if b"process up" in line)
                yield self.url.replace(str(self.port), str(port))
            finally:
                pool.kill()

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-m", "immediate")
        shutil.rmtree(self._home)
