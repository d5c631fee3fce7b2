"""A shop with variants and a blog with comments, in several designs."""

NAMES = ["Linen Shirt", "Wool Jumper", "Rain Jacket", "Cord Trousers", "Denim Skirt", "Silk Scarf"]
PEOPLE = ["quietfox", "marsh_hen", "oldkettle", "north-wind", "bramble9", "teasel"]
SAYINGS = [
    "Sowing in March worked for me",
    "The slugs got there first",
    "Try a cold frame next year",
    "Clay soil needs more grit",
    "Mine flowered twice",
    "Netting kept the pigeons off",
]


def page(main):
    menu = "<header><nav><a href='/'>Home</a></nav></header>"
    return f"<!doctype html><html lang=en><title>Fernhill</title>{menu}<main>{main}</main></html>"


def variants(n):
    """Each product has a sold-out size that shows no price."""
    sizes = ["S", "M", "L", "XL"][: 3 + n % 2]
    return [
        {
            "size": size,
            "price": None if at == n % 3 else f"{19 + 7 * n + 2 * at}.50",
            "in_stock": at != n % 3,
        }
        for at, size in enumerate(sizes)
    ]


def clothes(rows="<ul class='sizes'>{}</ul>", row="<li>{}</li>", **classes):
    def span(name, text):
        return f"<span class='{classes.get(name, name)}'>{text}</span> "

    def variant(one):
        price = span("price", f"£{one['price']}") if one["price"] else ""
        stock = span("stock", "Ready to ship" if one["in_stock"] else "Sold out")
        return row.format(span("size", f"Size {one['size']}") + price + stock)

    care = "<ul class='care'><li>Wash cold</li><li>Dry flat</li></ul>"
    pages = {
        f"/p/{n}": page(f"<h1>{name}</h1>{rows.format(''.join(map(variant, variants(n))))}{care}")
        for n, name in enumerate(NAMES)
    }
    links = "".join(f"<p><a href='/p/{n}'>{name}</a></p>" for n, name in enumerate(NAMES))
    return pages | {"/": page(f"<h1>Clothes</h1>{links}")}


def comments(n):
    def said(at):
        return {"author": PEOPLE[at % 6], "body": f"{SAYINGS[(at + n) % 6]}, *bed {n}{at}*"}

    return [
        said(at)
        | {
            "posted": f"2026-03-{10 + n + at}",
            "replies": [said(at + 3 + k) for k in range(at)] or None,
        }
        for at in range(3)
    ]


def blog(replies="ol", text="text"):
    def comment(one, tag="li"):
        day = f" <time>{one['posted'][-2:]} March 2026, 9:30</time>" if "posted" in one else ""
        body = one["body"].replace(", *", ", <em>").replace("*", "</em>")
        inner = "".join(
            comment(r, "li" if replies == "ol" else "article") for r in one.get("replies") or ()
        )
        return (
            f"<{tag}><header><b>{one['author']}</b>{day}</header>"
            + f"<div class='{text}'><p>{body}</p></div>"
            + (f"<{replies} class='replies'>{inner}</{replies}>" if inner else "")
            + f"</{tag}>"
        )

    return {
        f"/posts/{n}": page(
            f"<h1>Garden diary, week {n}</h1><p class='tags'>Filed under: beans, week {n}</p>"
            f"<ol id='comments'>{''.join(map(comment, comments(n)))}</ol>"
        )
        for n in (1, 2)
    }
