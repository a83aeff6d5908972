"""Faults in people's words."""

from django.utils.translation import gettext_lazy as _

from harnesses.contract import End, Fault

_SENTENCES = {
    Fault.NO_PROVIDER: _(
        "No model provider is set up yet. An admin can add one under “Model provider”, or set "
        "OPENAI_BASE_URL and OPENAI_API_KEY. Then try again."
    ),
    Fault.NO_MODEL: _("No default model is set. An admin can set MESH_MODEL to one of these:"),
    Fault.NO_LOGIN: _("This harness needs a key of your own. Type /login to add one."),
    Fault.BAD_LOGIN: _("The provider refused your key. Type /login to replace it."),
    Fault.BAD_KEY: _("The provider refused the API key. An admin needs to check it."),
    Fault.NO_OWN_KEY: _("This provider needs a key of your own. Add one under “Your API keys”."),
    Fault.BAD_OWN_KEY: _("The provider refused your key. Check it under “Your API keys”."),
    Fault.NO_CREDIT: _("The provider account is out of credit."),
    Fault.MODEL_MISSING: _("The provider does not know this model or this address."),
    Fault.MODEL_BARRED: _("You may not use this model. Pick another, or ask an admin for it:"),
    Fault.BUDGET: _("A daily limit on this site is reached."),
    Fault.RATE_LIMIT: _("The provider refused the request: its rate limit was reached."),
    Fault.DAILY_LIMIT: _("The provider refused the request: its daily limit was reached."),
    Fault.CONTEXT_TOO_LONG: _("This conversation is too long for the model’s context."),
    Fault.REJECTED: _("The provider rejected the request."),
    Fault.NO_TEMPERATURE: _("The model cannot take this temperature."),
    Fault.NO_MAX_TOKENS: _("The model cannot take this token limit."),
    Fault.NO_EFFORT: _("The model cannot take this effort."),
    Fault.NO_TOOLS: _("The model cannot use tools."),
    Fault.NO_EXTRA: _("The model cannot take this setting:"),
    Fault.REDIRECTED: _("The provider’s address leads to another. An admin needs to correct it."),
    Fault.UNREACHABLE: _("The provider could not be reached. It may be down."),
    Fault.UNAVAILABLE: _("The provider is unavailable."),
    Fault.EMPTY_STREAM: _("The provider sent an empty reply."),
    Fault.CUT_STREAM: _("The provider’s stream was cut before the answer was finished."),
    Fault.STREAM_ERROR: _("The provider reported an error while it was answering."),
    Fault.TOKEN_LIMIT: _("The answer was cut off by the model’s token limit."),
    Fault.FILTERED: _("The provider’s content filter stopped the answer."),
    Fault.UNFINISHED: _("The provider ended the answer early, and gave this reason:"),
    Fault.STEP_LIMIT: _("The model kept calling tools and reached the step limit."),
    Fault.RUNTIME_DIED: _("The harness’s runtime ended before the answer was finished."),
}


def diagnosis(end: End) -> str:
    """What went wrong, in the active language."""
    return f"{_SENTENCES[end.fault]} {end.detail}".strip() if end.fault else ""
