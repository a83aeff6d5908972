"""The page on which an admin connects a provider."""

import asyncio
from typing import Any

from asgiref.sync import async_to_sync
from django import forms
from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from harnesses.contract import End, Fault
from harnesses.diagnoses import diagnosis
from harnesses.models import Provider
from harnesses.providers.connection import Connection, Failure
from harnesses.providers.current import OPENAI, Address, from_environment

GREETING_SECONDS = 50  # A local server loads the model first. The page waits for 60.
PRESETS = {
    "OpenAI": OPENAI,
    "Ollama": "http://127.0.0.1:11434/v1",
    "OpenRouter": "https://openrouter.ai/api/v1",
}


class ProviderForm(forms.Form):
    # Not a URLField, which refuses a container's name such as http://ollama:11434.
    base_url = forms.RegexField(
        r"^https?://[\w.\[\]:-]+(/\S*)?$",
        max_length=500,
        strip=True,
        error_messages={"invalid": _("The address must start with http:// or https://.")},
    )
    key = forms.RegexField(
        r"^[!-~]*$",
        required=False,
        strip=True,
        error_messages={"invalid": _("An API key has no spaces or accented letters.")},
    )
    model = forms.CharField(required=False, max_length=255)

    def clean_base_url(self) -> str:
        return str(self.cleaned_data["base_url"]).rstrip("/").removesuffix("/chat/completions")


@sensitive_post_parameters("key")
@login_required
@permission_required("harnesses.change_provider", raise_exception=True)
def provider_page(request: HttpRequest) -> HttpResponse:
    provider = Provider.objects.first() or Provider()
    context: dict[str, Any] = {"provider": provider, "environment": from_environment()}
    if request.method != "POST":
        return render(request, "provider/page.html", context | {"presets": PRESETS})
    # Only the result is swapped in, so the key stays in its field and is never sent back.
    form = ProviderForm(request.POST)
    if not form.is_valid():
        context["problem"] = " ".join(str(errors[0]) for errors in form.errors.values())
        return render(request, "provider/result.html", context)
    base_url, key, model = (form.cleaned_data[name] for name in ("base_url", "key", "model"))
    if not key and base_url == provider.base_url:  # A stored key never goes to a new address.
        key = provider.key
    saving = "save" in request.POST and model
    try:
        models = async_to_sync(_test)(Address(base_url, key), model if saving else None)
    except Failure as failure:
        return render(request, "provider/result.html", {"problem": diagnosis(failure.end)})
    if not (saving and model in models):
        return render(request, "provider/result.html", context | {"models": models})
    provider.base_url, provider.key = base_url, key
    provider.default_model, provider.models = model, models
    provider.save()
    return HttpResponse(headers={"HX-Redirect": redirect("new-chat").url})


async def _test(address: Address, model: str | None) -> list[str]:
    """List the models, and greet `model`: OpenRouter lists them for a wrong key too."""
    connection = Connection(address)
    try:
        models = await connection.models()
        if model:
            greeting = [{"role": "user", "content": "Say OK."}]
            body = {"model": model, "messages": greeting, "stream": True}
            async with asyncio.timeout(GREETING_SECONDS):
                await (await connection.stream(body)).aclose()
        return models
    except TimeoutError:
        raise Failure(End(Fault.UNREACHABLE)) from None
    finally:
        await connection.close()
