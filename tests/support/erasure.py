"""The story that the erasure tests share: one fact to forget, and one to keep."""


def tell(ws):
    """The chat file that gave the fact to forget. Another chat gave the one to keep."""
    chat = ws.chat("My cat is called Pretzel.", "> Pretzel is a fine name.", days_ago=5)
    ws.chat("I keep bees.", "> Noted.")
    ws.run("pin", "mem_001")
    assert {"index.json", "search.sqlite", "HIPPOCAMPUS_CORE.md"} <= set(ws.holding("Pretzel"))
    return chat


def assert_only_bees_remain(ws):
    assert ws.holding("Pretzel") == []
    assert ["bees" in content for content in ws.contents()] == [True]
