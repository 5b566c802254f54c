"""Lays out a Hadoop home from Maven artifacts and `conf/`, outside the repository."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).parent
CONF = HERE.parent.parent / "conf"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mrskew"
HOME = CACHE / "cluster"
HOST = "localhost"

OPENED_PACKAGES = [
    "java.io",
    "java.lang",
    "java.lang.reflect",
    "java.net",
    "java.util",
    "java.util.concurrent",
]
JVM_OPTIONS = [
    "-Djava.net.preferIPv4Stack=true",
    # Most of these JVMs live for seconds: start quickly rather than peak high.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
]


class ClusterError(Exception):
    pass


def missing_requirement():
    """Why the cluster cannot run on this machine, or None."""
    if sys.platform != "linux":
        return "the test cluster runs on Linux only"
    needs = {"java": "Java 17", "mvn": "Maven", "cc": "a C compiler"}
    missing = [f"{name} (no `{tool}` on PATH)" for tool, name in needs.items() if not shutil.which(tool)]
    return "the test cluster needs " + " and ".join(missing) if missing else None


def java_home():
    return os.environ.get("JAVA_HOME") or str(Path(shutil.which("java")).resolve().parent.parent)


def install(**versions):
    """Makes HOME afresh, with no data in it. `hadoop` and `streaming` override the versions in the pom."""
    jars = _resolve_jars(versions)
    shutil.rmtree(HOME, ignore_errors=True)
    for folder in ("bin", "etc/hadoop", "logs"):
        (HOME / folder).mkdir(parents=True)
    (HOME / "lib").symlink_to(jars)
    # mrjob searches the whole home for this jar, and takes the shallowest.
    streaming = next(jars.glob("hadoop-streaming-*.jar"))
    (HOME / streaming.name).symlink_to(streaming)
    shutil.copy(HERE / "hadoop.sh", HOME / "bin/hadoop")
    (HOME / "bin/hadoop").chmod(0o755)
    (HOME / "etc/jvm.options").write_text("\n".join(JVM_OPTIONS))

    variables = {"host": HOST, "dir": str(HOME), "jvm.options": " ".join(JVM_OPTIONS)}
    for template in CONF.iterdir():
        text = template.read_text()
        for name, value in variables.items():
            text = text.replace("${cluster." + name + "}", value)
        (HOME / "etc/hadoop" / template.name).write_text(text)

    _run("cc", "-shared", "-fPIC", "-o", HOME / "loopback.so", HERE / "loopback.c", "-ldl")
    # Tasks get an interpreter with no packages, so the tests prove that mrskew ships what it needs.
    venv.create(HOME / "python", symlinks=True)


def _resolve_jars(versions):
    pom = HERE / "pom.xml"
    overrides = [f"-D{name}.version={version}" for name, version in versions.items() if version]
    jars = CACHE / ("jars-" + hashlib.sha256(pom.read_bytes() + repr(overrides).encode()).hexdigest()[:12])
    if not jars.exists():
        print("Resolving Hadoop with Maven (once)...", file=sys.stderr)
        unfinished = jars.with_suffix(".unfinished")
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={unfinished}"]
        _run("mvn", "--batch-mode", "--quiet", "--file", pom, *goal, *overrides)
        unfinished.rename(jars)
    return jars


def _run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise ClusterError(f"{command[0]} failed:\n{done.stdout}")
