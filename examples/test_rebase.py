"""`git rebase -i`: one command that opens full-screen editors."""

import re

from repterm import before_each, describe, expect, step, test


def subjects(terminal):
    return terminal.run("git log --reverse --format=%s").output.split()


with describe("three commits", isolate=True):

    @before_each
    def commit_three_files(terminal, need):
        need("git")
        terminal.run("git init -q -b main", check=True)
        terminal.run("git config user.name Ada && git config user.email ada@example.com", check=True)
        terminal.run("for n in one two three; do touch $n; git add $n; git commit -qm $n; done", check=True)

    @test("squashes in vim")
    def _(terminal, need):
        need("vim")
        git = terminal.spawn("git rebase -i HEAD~2", env={"GIT_EDITOR": "vim --clean"})
        with step("mark the last commit"):
            expect(terminal.get_by_text(re.compile("^pick"))).to_have_count(2)
            git.type("jcwsquash")
            git.press("Escape")
            git.send(":wq")
        with step("accept the joint message"):
            expect(terminal).to_contain_text("combination of 2 commits")
            git.send(":wq")
        expect(git.wait()).to_have_output("Successfully rebased")
        assert subjects(terminal) == ["one", "two"]

    @test("reorders in nano")
    def _(terminal, need):
        need("nano")
        git = terminal.spawn("git rebase -i HEAD~2", env={"GIT_EDITOR": "nano"})
        expect(terminal).to_contain_text(re.compile("^pick .* two"))
        git.press("Ctrl+K", "Down", "Ctrl+U", "Ctrl+S", "Ctrl+X")
        expect(git.wait()).to_succeed()
        assert subjects(terminal) == ["one", "three", "two"]
