"""A project with Dagster's definitions, and small loopback shops to fill it with."""

import socket
import time

from tests.support.projects import write
from webmend.operate.scaffold import commit_files

WARES = ["Kettle", "Teapot", "Whisk", "Ladle", "Grater", "Colander"]
OLD = '<p class="price">£{price}</p>'
NEW = '<div class="buy"><span class="amount">£{price}</span></div>'
PRODUCT = """<html><head><title>{name}</title></head><body><main><h1>{name}</h1>{price}
<p>The {name} is made to last, and suits every kitchen. It comes with a guarantee of two years,
and we deliver it within three working days of your order.</p></main></body></html>"""


def shop_pages(price_markup=OLD):
    pages = {
        f"/p/{n}": PRODUCT.format(name=name, price=price_markup.format(price=f"{11 + 7 * n}.50"))
        for n, name in enumerate(WARES)
    }
    links = "".join(f'<li><a href="/p/{n}">{name}</a></li>' for n, name in enumerate(WARES))
    return pages | {"/": f"<html><body><main><h1>Wares</h1><ul>{links}</ul></main></body></html>"}


def add_site(project, name, url, more="", concurrency=4):
    files = {
        f"selectors/{name}/listing/v1.yaml": "layouts: [{follow: {products: //li/a/@href}}]\n",
        f"selectors/{name}/product/schema.yaml": """
            key: [name]
            fields:
              name: {type: text, description: The product's name}
              price: {type: price, description: What a buyer pays now}
        """,
        f"selectors/{name}/product/v1.yaml": """
            layouts:
              - fields:
                  name: //h1
                  price: //p[@class='price']
        """,
        f"spiders/{name}.yaml": f"""
            start_urls: [{url}/]
            locale: en-GB
            politeness: {{delay: 0, concurrency: {concurrency}}}
            families:
              product: {{match: ^/p/}}
              listing: {{match: ^/}}
            {more}
        """,
    }
    write(project.root, files)
    commit_files(project, f"Add {name}", *files)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=600):
    """The limit only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)
    return result
