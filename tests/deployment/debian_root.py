"""Follows a Dockerfile in folders that hold a clean Debian, with chroot in place of an engine."""

import json
import os
import re
import shlex
import shutil
import ssl
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from builds import run

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_CERTIFICATES = "/etc/host-certificates.pem"
# The mounts are in a namespace of the command's own, so none is left when the folder is deleted.
_ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /sys "$0/sys" && exec "$@"'


@dataclass
class Image:
    root: Path
    env: dict = field(default_factory=lambda: {"PATH": _PATH})
    settings: dict = field(default_factory=lambda: {"USER": "0:0", "WORKDIR": "/"})

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def command(self, *words, **env):
        """What runs the words in the root, as the image's user and with its variables."""
        variables = [f"{name}={value}" for name, value in (self.env | env).items()]
        return [
            *("unshare", "--mount", "sh", "-c", _ENTER, self.root),
            *("chroot", f"--userspec={self.settings['USER']}", self.root),
            *("env", "-i", f"--chdir={self.settings['WORKDIR']}", *variables, *words),
        ]

    def run(self, *words, **env):
        """With this machine's way to the network."""
        return run(*self.command(*words, **_network_settings(), **env))

    def words(self, instruction):
        text = self.settings[instruction]
        if instruction == "HEALTHCHECK":
            text = text.partition("CMD ")[2]
        return _words(text)


def instructions(dockerfile):
    text = re.sub(r"(?m)^\s*#.*\n", "", dockerfile).replace("\\\n", "")
    return [line.split(None, 1) for line in text.splitlines() if line.strip()]


def build(dockerfile, context, folder):
    """The last stage. An instruction that is not known here is an error."""
    stages, bases = {}, {}
    for number, (instruction, text) in enumerate(instructions(dockerfile)):
        if instruction == "FROM":
            suite, name = re.fullmatch(r"debian:(\w+)-slim(?: AS (\w+))?", text).groups()
            if suite not in bases:
                bases[suite] = bootstrap(suite, folder / suite)
            image = stages[name] = Image(folder / f"stage-{number}")
            run("cp", "-a", bases[suite], image.root)
        elif instruction == "RUN":
            image.run(*_words(text))
        elif instruction == "COPY":
            stage, source, target = re.fullmatch(r"(?:--from=(\w+) )?(\S+) (\S+)", text).groups()
            origin = stages[stage].path(source) if stage else context / source
            run("cp", "-aT", origin, image.path(target))
        elif instruction == "ENV":
            pairs = (pair.split("=", 1) for pair in shlex.split(text))
            image.env |= {name: Template(value).substitute(image.env) for name, value in pairs}
        else:
            known = ("USER", "WORKDIR", "VOLUME", "EXPOSE", "HEALTHCHECK", "ENTRYPOINT", "CMD")
            assert instruction in known, instruction
            image.settings[instruction] = text
    return image


def apply_dockerignore(context):
    """For a file that excludes everything, names exceptions, and then excludes patterns."""
    first, *rules = re.findall(r"(?m)^[^#\n].*", (context / ".dockerignore").read_text())
    assert first == "*"
    ignored = [path for path in context.iterdir() if f"!{path.name}" not in rules]
    ignored += [path for rule in rules if rule[0] != "!" for path in context.glob(rule)]
    run("rm", "-rf", "--", *ignored)


def bootstrap(suite, root):
    """Debian's essential packages and apt, as in its image, from this machine's mirror."""
    sources = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    run("unshare", "--mount", "debootstrap", "--variant=minbase", suite, root, *sources[:1])
    apt = run("apt-config", "dump", "Acquire").splitlines(keepends=True)
    network = [line for line in apt if re.match(r"Acquire::(Check-|https?::)", line)]
    # As in the image, where a build has no terminal.
    (root / "etc/apt/apt.conf.d/99host").write_text("".join(network) + 'Dpkg::Use-Pty "0";\n')
    if certificates := ssl.get_default_verify_paths().cafile:
        shutil.copy(certificates, root / _CERTIFICATES[1:])
    return root


def _words(text):
    return json.loads(text) if text.startswith("[") else ["/bin/sh", "-c", text]


def _network_settings():
    passed = re.compile(
        r"(?i:(https?|no)_proxy)|HF_ENDPOINT|HF_HUB_\w+_(TIMEOUT|XET)|\w+_TELEMETRY"
    )
    settings = {name: value for name, value in os.environ.items() if passed.fullmatch(name)}
    pip = run(sys.executable, "-m", "pip", "config", "list")
    for name, value in re.findall(r"\.(index-url|default-timeout)='(.*)'", pip):
        settings["PIP_" + name.upper().replace("-", "_")] = value
    if ssl.get_default_verify_paths().cafile:
        names = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE")
        settings |= dict.fromkeys(names, _CERTIFICATES)
    return settings
