from hippocampus.cli import terminal


def test_long_work_without_a_terminal_says_how_far_it_is_and_what_is_left(monkeypatch, capsys):
    now = 0.0
    monkeypatch.setattr(terminal, "monotonic", lambda: now)

    with terminal.Terminal().progress("Indexing", 10_000) as advance:
        for now, done in ((5, 400), (20, 600), (25, 100), (180, 7_900), (200, 1_000)):  # noqa: B007
            advance(done)

    assert capsys.readouterr() == (
        "",
        "Indexing: 1,000 of 10,000, about 3 minutes left.\n"
        "Indexing: 9,000 of 10,000, under a minute left.\n",
    )
