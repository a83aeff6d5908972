"""The pages on which a user installs harnesses, and gives them keys."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from harnesses import catalog, registry
from harnesses.runtimes import logins
from nodes.errors import BadInput
from nodes.pages.views import user_of


@never_cache
@login_required
def harnesses(request: HttpRequest) -> HttpResponse:
    shapes = [catalog.shape(user_of(request), each) for each in registry.HARNESSES.values()]
    return render(request, "harnesses/list.html", {"harnesses": shapes})


@require_POST
@login_required
def install(request: HttpRequest, harness_id: str) -> HttpResponse:
    catalog.install(user_of(request), catalog.find(harness_id))
    return _back(request)


@require_POST
@login_required
def uninstall(request: HttpRequest, harness_id: str) -> HttpResponse:
    catalog.uninstall(user_of(request), catalog.find(harness_id))
    return _back(request)


@sensitive_post_parameters("key")
@never_cache
@login_required
def login(request: HttpRequest, harness_id: str) -> HttpResponse:
    user, harness, problem = user_of(request), catalog.find(harness_id), ""
    logins.refuse_keyless(harness)
    if request.method == "POST":
        try:
            logins.log_in(user.pk, harness, request.POST.get("key", ""))
            return _back(request)
        except BadInput as refusal:
            problem = str(refusal)
    context = {"harness": catalog.shape(user, harness), "problem": problem}
    context |= {"hint": getattr(harness, "key_hint", ""), "back": _back(request)["Location"]}
    return render(request, "harnesses/login.html", context, status=400 if problem else 200)


@require_POST
@login_required
def logout(request: HttpRequest, harness_id: str) -> HttpResponse:
    logins.log_out(user_of(request).pk, catalog.find(harness_id))
    return _back(request)


def _back(request: HttpRequest) -> HttpResponse:
    """To the chat that `?next=` names, or else to the list."""
    to = request.GET.get("next", "")
    local = to.startswith("/") and url_has_allowed_host_and_scheme(to, None)
    return redirect(to if local else "harnesses")
