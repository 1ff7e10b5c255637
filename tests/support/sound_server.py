"""A private PulseAudio with two sinks that lead nowhere: `attic`, the default, and `room`."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from builds import require


@contextmanager
def pulseaudio():
    """The process, and the environment with which a program reaches it."""
    require("pulseaudio", "the package pulseaudio")
    with tempfile.TemporaryDirectory() as folder:  # tmp_path may be too long for a socket
        command = [
            *("pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no"),
            "--high-priority=no",
            "--load=module-null-sink sink_name=attic norewinds=1",
            "--load=module-null-sink sink_name=room norewinds=1",
            f"--load=module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
        ]
        nowhere = f"unix:path={folder}/no-bus"
        private = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder}
        private |= {"DBUS_SESSION_BUS_ADDRESS": nowhere, "DBUS_SYSTEM_BUS_ADDRESS": nowhere}
        with subprocess.Popen(command, env=private) as server:
            try:
                while not Path(folder, "socket").exists():
                    assert server.poll() is None
                    time.sleep(0.02)
                yield (
                    server,
                    {"PULSE_SERVER": f"unix:{folder}/socket", "PULSE_COOKIE": f"{folder}/cookie"},
                )
            finally:
                server.kill()
