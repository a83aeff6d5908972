"""Usage and cost by day, user and model, as charts and as CSV."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from threads.admin.base import Dashboard
from threads.usage import reports, spreadsheet
from threads.usage.models import Spending

MOST_DAYS = 366


class Selection(forms.Form):
    first = forms.DateField(label=_("From"), widget=forms.TextInput({"type": "date"}))
    last = forms.DateField(label=_("To"), widget=forms.TextInput({"type": "date"}))
    user = forms.CharField(label=_("User"), required=False)
    model = forms.CharField(label=_("Model"), required=False)
    measure = forms.ChoiceField(
        label=_("Chart"), choices=[("tokens", _("Tokens")), ("cost", _("Cost"))]
    )

    def clean(self) -> None:
        if not self.errors and not 0 <= (self.span[1] - self.span[0]).days < MOST_DAYS:
            raise forms.ValidationError(_("Choose from 1 to %(most)d days.") % {"most": MOST_DAYS})

    @property
    def span(self) -> tuple[date, date]:
        return self.cleaned_data["first"], self.cleaned_data["last"]

    def rows(self) -> QuerySet[Spending]:
        given = self.cleaned_data
        narrowed = {"user__username": given["user"], "model": given["model"]}
        rows = Spending.objects.filter(day__range=self.span)
        return rows.filter(**{name: value for name, value in narrowed.items() if value})


@admin.register(Spending)
class UsageAdmin(Dashboard[Spending]):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        self.require_view(request)
        today = timezone.localdate()
        usual = {"first": str(today - timedelta(days=29)), "last": str(today), "measure": "tokens"}
        form = Selection(usual | request.GET.dict(), label_suffix="")
        if not form.is_valid():
            return self.page(request, "admin/threads/usage.html", form=form)
        if "csv" in request.GET:
            name = "usage-{}-{}.csv".format(*form.span)
            return StreamingHttpResponse(
                spreadsheet.lines(form.rows()),
                content_type="text/csv; charset=utf-8",
                headers={"Content-Disposition": f'attachment; filename="{name}"'},
            )
        rows, measure = form.rows(), form.cleaned_data["measure"]
        days = reports.by_day(rows, *form.span, measure)
        rankings = [
            (_("By user"), reports.by_user(rows, measure)),
            (_("By model"), reports.by_model(rows, measure)),
        ]
        context = {"form": form, "days": days, "rankings": rankings, "top": reports.TOP}
        return self.page(request, "admin/threads/usage.html", **context)
