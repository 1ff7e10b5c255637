"""PgBouncer, SeaweedFS and nginx, each on loopback for the length of a `with` block."""

import json
import os
import shutil
import socket
import ssl
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from builds import ROOT, require, run
from service import Program, free_port

# Dummy credentials, and nothing that would make a client look for others.
S3_SETTINGS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}


def _find(program, package):
    """Debian keeps daemons outside an ordinary user's PATH."""
    if not (found := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"needs {program}, from {package}")
    return found


def _running(command, folder, port, **options):
    def listens():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    return Program(command, folder / "log", listens, cwd=folder, **options)


@contextmanager
def pgbouncer(database_url):
    """Yields the database's URL through a pool in transaction mode."""
    program, port = _find("pgbouncer", "the package pgbouncer"), free_port()
    direct = urlsplit(database_url)
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as name:  # pytest's own is closed to other users
        folder = Path(name)
        folder.chmod(0o755)
        # In turn, so that a client's next transaction is sure to get another session.
        (folder / "pgbouncer.ini").write_text(f"""[databases]
* = host=127.0.0.1 port={direct.port} user={direct.username}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 10
server_round_robin = 1
""")
        with _running([program, "pgbouncer.ini"], folder, port, user=user):
            yield database_url.replace(f":{direct.port}/", f":{port}/")


@contextmanager
def seaweedfs(folder):
    """Yields the URL of its S3."""
    program = _find("weed", "conda-forge's seaweedfs")
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    with ExitStack() as held:  # all at once, so that they differ
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        ports = {name: s.getsockname()[1] for name, s in zip(names, listeners, strict=True)}
    keys = [{"accessKey": "dummy", "secretKey": "dummy"}]
    identity = {"name": "harken", "credentials": keys, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "s3.ip.bind": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 100,
        "volume.max": 30,
        "s3": "true",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
    }
    command = [program, "server", *(f"-{name}={value}" for name, value in flags.items())]
    with _running(command, folder, ports["s3.port"], env=os.environ | S3_SETTINGS):
        yield f"http://127.0.0.1:{ports['s3.port']}"


@contextmanager
def nginx(folder, upstream_port):
    """Runs deploy/nginx.conf with other addresses. Yields its port and a client's TLS context."""
    program, port = _find("nginx", "the package nginx"), free_port()
    require("openssl", "the package openssl")
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=harken"),
        *("-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", folder / "privkey.pem", "-out", folder / "fullchain.pem"),
    )
    site = (ROOT / "deploy/nginx.conf").read_text()
    for shipped, own in {
        "listen 443 ": f"listen 127.0.0.1:{port} ",
        "127.0.0.1:8000;": f"127.0.0.1:{upstream_port};",
        "/etc/ssl/harken": str(folder),
    }.items():
        assert shipped in site
        site = site.replace(shipped, own)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
        f"http {{ access_log off; {scratch}\n{site}}}"
    )
    with _running([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder, port):
        yield port, ssl.create_default_context(cafile=folder / "fullchain.pem")
