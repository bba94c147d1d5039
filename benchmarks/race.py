"""The same suites in repterm, in pytest with pexpect and pyte, and in pytest with tui-test, as whole processes."""

import sys
import textwrap
from statistics import median

from harness import coloured_lines, frames, project, verdict

ROUNDS = 5
# pexpect at its best: its sleeps are switched off, and it reads in large pieces.
PEXPECT = """
    import pexpect, pyte

    class Child(pexpect.spawn):
        def __init__(self, program, *arguments):
            super().__init__(program, list(arguments), dimensions=(24, 80), maxread=65536)
            self.delaybeforesend = self.delayafterread = None
            self.ptyproc.delayafterclose = 0
            self.stream = None

        def show(self):
            self.stream = self.stream or pyte.ByteStream(pyte.Screen(80, 24))
            self.stream.feed(self.read_nonblocking(65536, 60))

        def shows(self, text):
            return self.stream and any(text in line for line in self.stream.listener.display)

        def finish(self):
            self.expect(pexpect.EOF)
            self.close()
"""
DOUBLER = '"sh", "-c", "echo ready; while read n; do echo =$((n * 2))=; done"'
SIZE = "cols=80, rows=24, wait_ready=False"

COMMAND = {
    "repterm": "result = terminal.run(['expr', N, '+', '7'])\nassert result.ok and str(N + 7) in result.output",
    "pexpect": "c = Child('expr', str(N), '+', '7')\nc.finish()\nassert not c.exitstatus and b'%d' % (N + 7) in c.before",
    "tui-test": f"await t.run('expr', str(N), '+', '7', {SIZE})\nawait t.wait_exit()\nassert str(N + 7) in await t.text()",
}
DIALOGUE = {
    "repterm": f"""
        c = terminal.spawn([{DOUBLER}]); c.expect("ready")
        for n in range(N, N + 20):
            c.send(str(n)); c.expect("=%d=" % (n * 2))""",
    "pexpect": f"""
        c = Child({DOUBLER}); c.expect_exact("ready")
        for n in range(N, N + 20):
            c.sendline(str(n)); c.expect_exact("=%d=" % (n * 2))
        c.sendeof(); c.finish()""",
    "tui-test": f"""
        await t.run({DOUBLER}, {SIZE}); await t.get_by_text("ready").expect()
        for n in range(N, N + 20):
            await t.submit(str(n)); await t.get_by_text("=%d=" % (n * 2)).expect()""",
}
PAGER = {
    "repterm": """
        c = terminal.spawn(["less", "-R", "pages"])
        for row in range(23, 461, 23):
            expect(terminal).to_contain_text("<%d>" % row); c.press("Space")
        c.type("q"); assert c.wait().ok""",
    "pexpect": """
        c = Child("less", "-R", "pages")
        for row in range(23, 461, 23):
            while not c.shows("<%d>" % row): c.show()
            c.send(" ")
        c.send("q"); c.finish()""",
    "tui-test": f"""
        await t.run("less", "-R", "pages", {SIZE})
        for row in range(23, 461, 23):
            await t.get_by_text("<%d>" % row).expect(); await t.press("Space")
        await t.type("q"); await t.wait_exit()""",
}


def showing(file):
    return {
        "repterm": f"assert terminal.run(['cat', '{file}']).ok and 'LAST' in terminal.screen.text",
        "pexpect": f"""
            c = Child("cat", "{file}")
            try:
                while True: c.show()
            except pexpect.EOF:
                assert c.shows("LAST")""",
        "tui-test": f"await t.run('cat', '{file}', {SIZE}); await t.wait_exit(); await t.get_by_text('LAST').expect()",
    }


# Each workload's number of tests, its goal over the faster peer, and its bodies.
WORKLOADS = {
    "cold": (1, 2, COMMAND),
    "commands": (300, 4, COMMAND),
    "dialogue": (100, 2, DIALOGUE),
    "pager": (20, 3, PAGER),
    "flood": (1, 2, showing("log")),
    "redraw": (1, 1, showing("frames")),
}


def write_suite(scratch, tool, count, body):
    """Write a tool's test file, and return the command that runs it."""
    name = f"test_{tool.replace('-', '_')}_{count}_{len(body)}.py"
    if tool == "repterm":
        scratch.write_tests(count, body, name)
        return "repterm", name
    header = PEXPECT
    if tool == "tui-test":
        header = "import asyncio, tui_test"
        inner = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
        body = f"async def drive():\n    async with tui_test.TuiTest.ephemeral() as t:\n{inner}\nasyncio.run(drive())"
    scratch.write_tests(count, body, name, header, parameters="")
    return "pytest", "-q", "-p", "no:cacheprovider", name


def race(scratch, title):
    count, goal, bodies = WORKLOADS[title]
    commands = {tool: write_suite(scratch, tool, count, body) for tool, body in bodies.items()}
    times = {tool: [] for tool in commands}
    for _ in range(ROUNDS):
        for tool, command in commands.items():
            timing = scratch.time(*command, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
            assert f"{count} passed" in timing.output
            times[tool].append(timing.seconds)
        # A peer far behind the other one cannot matter, and would take minutes.
        quickest = min(times["pexpect"] + times["tui-test"])
        commands = {tool: command for tool, command in commands.items() if min(times[tool]) < 5 * quickest}
    medians = {tool: median(seen) for tool, seen in times.items()}
    ratio = min(medians["pexpect"], medians["tui-test"]) / medians["repterm"]
    figures = ", ".join(f"{tool} {seconds:.2f} s" for tool, seconds in medians.items())
    return verdict(title, f"{figures}: {ratio:.1f}x", f"{goal}x", ratio >= goal)


if __name__ == "__main__":
    with project() as scratch:
        scratch.write("pages", "".join(f"<{n}> {line}\n" for n, line in enumerate(coloured_lines(1000), 1)))
        scratch.write(
            "log", "".join(f"{n} {line}\n" for n, line in enumerate(coloured_lines(100_000))) + "LAST\n"
        )
        scratch.write("frames", frames(1000) + "\x1b[24;1HLAST")
        verdicts = [race(scratch, title) for title in sys.argv[1:] or WORKLOADS]
    sys.exit(not all(verdicts))
