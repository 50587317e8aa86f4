"""A real PostgreSQL with pgvector, on loopback, for the length of a test run."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

PASSWORD = "s3cret-word"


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

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-m", "immediate")
        shutil.rmtree(self._home)
