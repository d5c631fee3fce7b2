"""Sign in with a key. The browser keeps the key itself, so revoking it signs that browser out."""

import re
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Form, Query, Request, Response
from starlette.responses import RedirectResponse

from webmend.api.keys import ApiKeys
from webmend.web.access import COOKIE
from webmend.web.rendering import ROOT, redirect, render
from webmend.web.workspace import Shared

router = APIRouter()
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
DAYS = 30


@router.get("/sign-in")
def ask_for_a_key(request: Request, onward: Annotated[str, Query(alias="next")] = "") -> Response:
    return render(request, "sign_in.html", onward=onward, is_wrong=False)


@router.post("/sign-in")
def sign_in(
    request: Request,
    shared: Shared,
    key: Annotated[str, Form()] = "",
    onward: Annotated[str, Form()] = "",
) -> Response:
    if not ApiKeys(shared.project.state, for_review=True).holder(key.strip()):
        return render(request, "sign_in.html", 401, onward=onward, is_wrong=True)
    # The request that follows counts as this site's own, so it must not be one that acts.
    is_a_page = OWN_PATH.fullmatch(onward) and "graphql" not in unquote(onward)
    response = RedirectResponse(onward if is_a_page else f"{ROOT}/", 303)
    is_https = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, key.strip(), DAYS * 86400, httponly=True, secure=is_https)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE)
    return response
