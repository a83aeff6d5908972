"""A user's settings: their preferences, and the way to every other page about their account."""

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from harnesses.providers.offers import choices
from nodes.pages.views import user_of
from threads import preferences


class Lines(forms.CharField):
    widget = forms.Textarea({"dir": "auto", "rows": 5})

    def to_python(self, value: str | None) -> str | None:
        return super().to_python(value and value.replace("\r\n", "\n"))


class PreferencesForm(forms.Form):
    instructions = Lines(
        label=_("Personal instructions"),
        help_text=_("Every agent gets these in your chats: who you are, and how you like answers."),
        max_length=preferences.MAX_INSTRUCTIONS,
        required=False,
    )
    temperature = forms.FloatField(
        label=_("Temperature"),
        help_text=_("From 0, the most predictable, to 2."),
        min_value=0,
        max_value=preferences.MAX_TEMPERATURE,
        required=False,
    )
    max_tokens = forms.IntegerField(
        label=_("Most tokens in an answer"),
        help_text=_("A longer answer is cut off, and says so."),
        min_value=1,
        max_value=preferences.MAX_TOKENS,
        required=False,
    )


@never_cache
@login_required
def settings(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = PreferencesForm(request.POST or None, initial=preferences.read(user).model_dump())
    if form.is_valid():
        preferences.update(user, form.cleaned_data)
        return redirect(f"{request.path}?saved")
    context = {"form": form, "choices": choices(user)}
    context["saved"] = "saved" in request.GET and not form.is_bound
    return render(request, "chat/settings.html", context, status=400 if form.errors else 200)
