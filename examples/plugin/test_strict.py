from repterm import expect


def test_a_failure_inside_a_pipeline_counts(terminal):
    expect(terminal.run("false | cat")).to_fail()


def test_the_plugin_provides_a_fixture(terminal, greeting):
    expect(terminal.run(["echo", greeting])).to_have_output("from the plugin")
