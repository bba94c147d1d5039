"""sqlite3: a REPL followed by its prompt, and two sessions on one database."""

from repterm import describe, expect, fixture, step, test


def connect(terminal):
    return terminal.shell("sqlite3 shop.db", prompt="sqlite> ")


with describe("a shop's database", isolate=True):

    @fixture
    def db(terminal, need):
        need("sqlite3")
        db = connect(terminal)
        db.run("create table fruit (name text, price integer);")
        db.run("insert into fruit values ('apple', 3), ('pear', 5);")
        return db

    @test("answers queries")
    def _(db):
        assert db.run("select name from fruit\nwhere price > 4;").output == "pear\n"
        expect(db.run("select * from nuts;")).to_have_output("no such table: nuts")
        db.run(".mode json")
        assert db.run("select sum(price) as total from fruit;").json() == [{"total": 8}]

    @test("keeps a reader out until the writer commits")
    def _(terminal, db):
        reader = connect(terminal.create("reader"))
        with step("lock the database"):
            db.run("begin exclusive; delete from fruit where name = 'pear';")
            expect(reader.run("select name from fruit;")).to_have_output("database is locked")
        with step("commit"):
            db.run("commit;")
            assert reader.run("select name from fruit;").output == "apple\n"
