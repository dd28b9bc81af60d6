import html
import re
from contextlib import ExitStack, closing

import pytest
from starlette.testclient import TestClient

from hippocampus.web import app
from hippocampus.web.site import Site

PORT = 8123
ORIGIN = f"http://127.0.0.1:{PORT}"


class Client(TestClient):
    """Calls the app in this process, as a browser without scripts would."""

    def __init__(self, site):
        super().__init__(app.build(site, PORT), base_url=ORIGIN)
        self.site = site

    def sign_in(self):
        key = self.site.keys.new_link_key()
        return self.get("/sign-in", params={"key": key}, follow_redirects=False)

    def change(self, path, **fields):
        return self.post(path, data={"token": self.site.keys.write} | fields)

    def words(self, path, **query):
        """Return the text of a page's main part."""
        response = self.get(path, params=query)
        assert response.status_code == 200, text_of(response)
        return text_of(response)


def text_of(response):
    main = re.search(r"<main.*</main>", response.text, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


@pytest.fixture
def connect(ws):
    with ExitStack() as stack:

        def connected(embed_at=""):
            site = stack.enter_context(closing(Site(ws.root, embed_at)))
            return Client(site)

        yield connected


@pytest.fixture
def owner(connect):
    client = connect()
    client.sign_in()
    return client
