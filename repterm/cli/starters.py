"""`repterm init`."""

from pathlib import Path

_TEST = '''\
from repterm import expect, test


def test_a_command(terminal):
    result = terminal.run("echo hello")
    expect(result).to_succeed()
    assert result.output == "hello\\n"


@test("answers a prompt", record=True)
def _(terminal):
    program = terminal.spawn('read -p "Your name? " name && echo "Hello, $name!"')
    program.expect("Your name?")
    program.send("Ada")
    expect(terminal).to_contain_text("Hello, Ada!")
    expect(program.wait()).to_succeed()
'''

# The files of each starter, by the argument that asks for it.
STARTERS: dict[str | None, dict[str, str]] = {None: {"tests/test_example.py": _TEST}}


def write_starter(language: str | None) -> int:
    """Write a starter's files into the current folder, keeping any that exist."""
    for name, content in STARTERS[language].items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(content)
        except FileExistsError:
            print(f"kept {name}, which already exists")
        else:
            print(f"wrote {name}")
    print("Run it with `repterm`, or record it with `repterm --record` and watch with `repterm play`.")
    return 0
