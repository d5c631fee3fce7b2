import pytest

from webmend.page import Page
from webmend.page.controls import consent_clicks


def clicks(body, is_a_wall=True):
    page = Page("http://shop.test/", f"<body>{body}</body>".encode(), "text/html; charset=utf-8")
    found = consent_clicks([page], is_a_wall=is_a_wall)
    return [[page.root.xpath(locator)[0].get("data-n") for locator in way] for way in found]


@pytest.mark.parametrize(
    "body",
    [
        "<button>Reject all</button><button data-n='1'>Accept all</button>",
        "<button>Nicht zustimmen</button><button data-n='1'>Zustimmen</button>",
        "<a href='/policy'>Politique</a><a href='#' data-n='1'>J'accepte</a>",
        "<button>Continuer sans accepter</button><button data-n='1'>Tout accepter</button>",
        "<input type='submit' value='Ajustes'><input type='submit' value='Aceptar' data-n='1'>",
        "<a href='/x'>詳細</a><div onclick='go()' data-n='1'>同意する</div>",
        "<button>Настройки</button><span role='button' data-n='1'>Принять</span>",
        "<button>Opțiuni</button><button class='consent-yes' data-n='1'>Sunt de acord</button>",
        "<nav><button>Meniu</button></nav><a href='/'>Acasă</a><button data-n='1'>Bine</button>",
        "<button id='b'>Back</button><button id='b' data-n='1'>OK</button>",
    ],
)
def test_the_control_that_accepts_comes_first(body):
    assert clicks(body)[0] == ["1"]


def test_a_box_is_ticked_only_if_the_button_needs_it():
    box = "<input type='checkbox' data-n='box'>"
    assert clicks(f"{box}<button disabled data-n='go'>Agree</button>") == [["box", "go"]]
    assert clicks(f"{box}<button data-n='go'>Agree</button>") == [["go"]]


def test_nothing_that_commits_is_clicked():
    assert clicks("<button>Accept and subscribe</button><button>Add to basket</button>") == []


def test_a_shell_has_only_an_accepting_button_clicked():
    body = "<button>Menu</button><button data-n='1'>Allow cookies</button>"
    assert clicks(body, is_a_wall=False) == [["1"]]
