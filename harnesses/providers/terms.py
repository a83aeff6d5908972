"""What a model costs, and whether a user may have it."""

from django.db.models import QuerySet

from harnesses.contract import Prices
from harnesses.models import ModelTerms, Provider
from nodes import groups
from nodes.sql.prepared import prepared


@prepared
def _rows() -> QuerySet[ModelTerms]:
    return ModelTerms.objects.all()


class Terms:
    """All models' terms, for one user."""

    def __init__(self, user_id: int) -> None:
        self._rows = {(row.provider_id, row.model): row for row in _rows()}
        self._granted: set[int] = set()
        if any(row.restricted for row in self._rows.values()):
            granted = ModelTerms.objects.filter(groups__in=groups.of(user_id))
            self._granted = set(granted.values_list("pk", flat=True))

    def allow(self, provider: Provider, model: str) -> bool:
        row = self._of(provider, model)
        return not (row and row.restricted) or row.pk in self._granted

    def prices(self, provider: Provider, model: str) -> Prices:
        return row.prices if (row := self._of(provider, model)) else Prices()

    def may_be_evaded_by(self, provider: Provider, model: str) -> bool:
        """An id that the provider does not list may be another name for a model with terms."""
        known = (provider.pk, model) in self._rows or model in provider.offered
        return not known and any(provider.pk == each for each, _ in self._rows)

    def _of(self, provider: Provider, model: str) -> ModelTerms | None:
        return self._rows.get((provider.pk, model)) or self._rows.get((provider.pk, ""))
