"""A plugin: makes every shell command stop at its first error, and adds a fixture."""

from repterm import before_command, fixture


@before_command
def stop_at_first_error(command):
    if isinstance(command, str):
        return f"set -euo pipefail; {command}"
    return command


@fixture
def greeting():
    return "hello from the plugin"
