"""Real captures of small projects."""

import anyio

from tests.tracer.support import trace, write_files
from vinv.analysis.ingest import new_capture, open_ingester
from vinv.workspace.layout import Workspace

PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")


def project(root, files):
    write_files(root, files)
    return Workspace(root.resolve())


def finish(workspace, capture_id):
    async def drain():
        async with open_ingester(workspace) as ingester:
            await ingester.finish(capture_id)

    anyio.run(drain)


def record(workspace, *arguments, label="trace", **options):
    """Trace `python *arguments`, and leave its spool waiting. Returns the id and what it holds."""
    capture_id, spool_dir = new_capture(workspace, label, ["python", *arguments])
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    written = trace(
        workspace.root, *arguments, spool_dir=spool_dir, env=env, check=False, **options
    )
    return capture_id, written


def capture(workspace, *arguments, **options):
    capture_id, _ = record(workspace, *arguments, **options)
    finish(workspace, capture_id)
    return capture_id
