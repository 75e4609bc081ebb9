"""The shell scripts in a task. TASK_ROOT is set only by a sandbox that has no root of its own."""

WORKDIR = "/app"

TEST = f"""\
#!/bin/sh
cd "$TASK_ROOT{WORKDIR}" && exec python3 -I -S "$TASK_ROOT/tests/grade.py"
"""

SOLVE = f"""\
#!/bin/sh
cd "$TASK_ROOT{WORKDIR}" && git apply --whitespace=nowarn "$TASK_ROOT/solution/fix.patch"
"""


def checkout(base: str) -> str:
    return f"""\
#!/bin/sh
# Makes the current folder a repo of one commit, with no remote.
set -e
git -c init.defaultBranch=main init --quiet --template= .
git index-pack --stdin < "$(dirname "$0")/base.pack" > /dev/null
echo {base} > .git/shallow
git reset --quiet --hard {base}
git config user.name agent
git config user.email agent@example.invalid
mkdir -p .git/info
printf '%s\\n' __pycache__/ '*.egg-info/' .pytest_cache/ .hypothesis/ > .git/info/exclude
"""


def collect(base: str) -> str:
    """It stands in task.toml, where the agent cannot change it."""
    return f"""\
set -e
patch="$TASK_ROOT/logs/artifacts/model.patch"
rm -rf "$patch"
cd "$TASK_ROOT{WORKDIR}"
export GIT_INDEX_FILE="$(mktemp -d)/index"
git read-tree {base}
git add --all
work=$(git write-tree)
# With no file of the base changed here, the work may be on another branch, or stashed.
if git diff-tree -r --quiet --diff-filter=a {base} "$work"; then
  for commit in $(git for-each-ref --sort=-committerdate --format='%(objectname)'); do
    if ! git merge-base --is-ancestor "$commit" HEAD; then work=$commit; break; fi
  done
fi
git diff-tree -p --binary {base} "$work" > "$patch.part"
mv "$patch.part" "$patch"
"""
