"""A real PostgreSQL on the loopback address, its ordinary roles, and a network that can be cut."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psycopg
from msgspec.structs import replace
from psycopg import sql

from hippocampus.storage.postgres import address
from hippocampus.storage.postgres.connection import Connection

HOST, DATABASE = "127.0.0.1", "memory"
PASSWORD = "rhubarb-7f3a-custard"


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    """`programs` is the folder in which conda-forge's postgresql and pgvector are installed."""

    def __init__(self, programs, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self.port, self.log = free_port(), self.folder / "log"
        self.settings = {"shared_buffers": "64MB", "max_connections": 400} | settings
        self._bin, self._user, self._process = Path(programs, "bin"), {}, None
        self._numbers = count(1)
        if os.geteuid() == 0:  # PostgreSQL refuses root.
            shutil.chown(self.folder, "nobody")
            self._user = {"user": "nobody"}
        self.run("initdb", "-D", "data", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync",
                 "--auth-local=trust", "--auth-host=scram-sha-256")  # fmt: skip
        self.start()
        self.as_admin(f"create database {DATABASE}", database="postgres")
        self.as_admin("create extension vector")

    def run(self, program, *args):
        command = [self._bin / program, *map(str, args)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, **self._user)
        assert not done.returncode, done.stderr.decode()

    def start(self):
        settings = {"port": self.port, "listen_addresses": HOST} | self.settings
        options = [f"--{name}={value}" for name, value in settings.items()]
        command = [self._bin / "postgres", "-D", "data", "-k", self.folder, *options]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self.folder, stderr=log, **self._user)
        while True:
            with suppress(psycopg.OperationalError):
                return self.as_admin("select", database="postgres")
            assert self._process.poll() is None, self.log.read_text()
            time.sleep(0.05)

    def kill(self):
        """End it at once and with no checkpoint, so that it starts again by crash recovery."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def restart(self, **settings):
        self.kill()
        self.settings |= settings
        self.start()

    def remove(self):
        self.kill()
        shutil.rmtree(self.folder)

    def as_admin(self, statement, *parameters, database=DATABASE):
        place = {"host": str(self.folder), "port": self.port, "dbname": database}
        with psycopg.connect(**place, user="admin", autocommit=True) as db:
            cursor = db.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def new_owner(self):
        """Make a role that may do nothing but sign in and create schemas."""
        role = f"owner{next(self._numbers)}"
        self.as_admin(
            f"create role {role} login password '{PASSWORD}';"
            f"grant create on database {DATABASE} to {role}"
        )
        return Owner(self, role)


class Owner:
    def __init__(self, cluster, role):
        self.cluster, self.role, self.schema = cluster, role, f"hippocampus_{role}"

    def url(self, port=None):
        return f"postgresql://{self.role}@{HOST}:{port or self.cluster.port}/{DATABASE}"

    def address(self, machine="here", port=None):
        """Make the owner's store if there is none, and return where it is."""
        where = replace(address.parse(self.url(port)).with_password(PASSWORD), machine=machine)
        Connection(where, may_create=True).open(wait=True)
        return where

    def sql(self, statement, *parameters):
        options = f"-c search_path={self.schema},public"
        with psycopg.connect(self.url(), password=PASSWORD, options=options) as db:
            cursor = db.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def hang_up(self):
        """End the connections of commands that ran in this process, as their exit would have."""
        ending = "select pg_terminate_backend(pid) from pg_stat_activity where usename = %s"
        self.cluster.as_admin(ending, self.role)

    def rows(self):
        """Return every value in every table, and the planner's samples of them."""
        tables = self.sql("select tablename from pg_tables where schemaname = %s", self.schema)
        rows = self.sql("select s::text from pg_stats s where schemaname = %s", self.schema)
        for (table,) in tables:
            rows += self.sql(sql.SQL("table {}").format(sql.Identifier(table)))
        values = (value for row in rows for value in row)
        return b"\n".join(v if isinstance(v, bytes) else str(v).encode() for v in values)


class Relay:
    """Passes connections on to the server, until it is told to drop them or to go silent."""

    def __init__(self, server_port):
        self._server_port, self._links = server_port, []
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self.mode = "open"
        # The network is cut just after the client has sent these bytes.
        self.cut_after = None
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.mode = "cut"
        while self._links:
            _end(self._links.pop())

    def silence(self):
        self.mode = "silent"

    def mend(self):
        if self.mode == "silent":
            self.cut()
        self.mode, self.cut_after = "open", None

    def close(self):
        self.cut()
        _end(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection((HOST, self._server_port))
                except ConnectionError:
                    _end(near)
                    continue
                self._links += near, far
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.mode != "cut" and (data := source.recv(1 << 16)) and self.mode != "cut":
                is_last = self.cut_after is not None and self.cut_after in data
                if self.mode == "open":
                    if is_last:
                        self.mode, self.cut_after = "cut", None
                    target.sendall(data)
        _end(source)
        _end(target)


def _end(link):
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
    link.close()
