"""Other people's libraries from PyPI, each as a git repo with its tests and a `.venv`."""

import shutil
import sys
from pathlib import Path

import msgspec

from benchmarks.campaign.metering import Run, metered
from benchmarks.subjects import Subject, install, prepare, unpack_sdist

# The oracles' excuses were written while reading the findings of these.
DEVELOPMENT = (
    *("inflection==0.6.1", "boltons==26.2.0", "more-itertools==11.2.1", "parse==1.22.4"),
    *("semver==3.2.2", "num2words==0.5.14", "texttable==1.7.6", "mistune==3.4.0"),
    *("humanfriendly==10.1", "toolz==1.2.0"),
)
# These two sets were chosen before any was run. Their false alarms have since shaped the excuses.
COMPARED = (
    *("inflect==7.6.0", "prettytable==3.19.0", "isodate==0.7.2", "nameparser==3.2.2"),
    *("markdown2==2.5.6", "html2text==2025.4.15", "textdistance==4.6.3", "titlecase==2.4.1"),
    *("ftfy==6.3.1", "furl==2.1.4", "croniter==8.0.1", "cron-descriptor==2.3.23", "toml==0.10.2"),
    *("hjson==3.1.0", "bashlex==0.18", "jmespath==1.1.0", "parsedatetime==2.6"),
    *("cssselect==1.6.0", "tinycss2==1.5.1", "rfc3986==2.0.0"),
)
FURTHER = (
    *("python-slugify==10.0.1", "iso8601==2.1.0", "pytimeparse==1.1.10", "roman==5.2"),
    *("validators==0.36.0", "jsonpatch==1.49", "semantic-version==2.10.0", "configobj==5.0.9"),
    *("emoji==2.16.0", "natsort==8.4.0", "pyhocon==0.3.63", "cssutils==2.15.0"),
)
# No rule was written or changed after reading a finding in these.
HELD_OUT = (
    *("aniso8601==10.0.1", "bbcode==1.1.0", "chevron==0.14.0", "json5==0.17.3"),
    *("mistletoe==1.6.0", "pathspec==1.1.1", "uritemplate==4.2.0", "w3lib==2.6.0"),
)
SAMPLED = (*COMPARED, *FURTHER, *HELD_OUT)  # each with a seed of its own


def repo_of(release: str, work: Path) -> Path:
    """With nothing left of an earlier run."""
    name, version = release.split("==")

    def lay_out(repo: Path) -> None:
        unpack_sdist(name, version, repo)
        install(repo, release)

    repo = prepare(Subject(f"{name}-{version}", lay_out, ()), work / "libraries")
    shutil.rmtree(repo / ".vinv", ignore_errors=True)
    return repo


def campaign(release: str, work: Path, cpu_s: int, seed: int, policy: str = "bandit") -> Run:
    """With no settings. A run is saved as it ends, and reused, so a killed benchmark resumes."""
    saved = work / policy / f"{release}-{cpu_s}s-seed{seed}.json"
    if not saved.exists():
        run = metered(repo_of(release, work), cpu_s, seed, policy)
        saved.parent.mkdir(exist_ok=True)
        (partial := saved.with_suffix(".partial")).write_bytes(msgspec.json.encode(run))
        partial.replace(saved)
        print(f"{release}, {policy}: {len(run.findings)} found", file=sys.stderr, flush=True)
    return msgspec.json.decode(saved.read_bytes(), type=Run)
