"""Finds the runs that a list's query asks for."""

import operator
from functools import reduce
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from paceline_server.experiments.models import Run, Tag

COLUMNS = {
    "created_at": "id",  # Which rises with it, and has no ties.
    "name": "lower_name",
    **{name: name for name in ("status", "env_steps", "last_score", "best_score")},
}
ORDERINGS = {f"{sign}{name}": f"{sign}{column}" for name, column in COLUMNS.items() for sign in ("", "-")}
_ONE_OF = {
    "ids": "pk__in",
    "status": "status__in",
    "algorithm": "algorithm__in",
    "owner": "experiment__owner__username__in",
    "experiment": "experiment__in",
}


def described_runs() -> QuerySet[Run]:
    """Return runs with all that describing one reads, so that doing so takes no query."""
    runs = Run.objects.select_related("experiment__owner").defer("experiment__spec")
    return runs.prefetch_related("tags").annotate(lower_name=Lower("name"))


def matching(runs: QuerySet[Run], query: dict[str, Any]) -> QuerySet[Run]:
    runs = runs.filter(**{lookup: query[name] for name, lookup in _ONE_OF.items() if query.get(name)})
    for name in query.get("tag", []):
        runs = runs.filter(_tagged(name=name))
    for word in query.get("search", "").split():
        places = [Q((f"{field}__icontains", word)) for field in ("name", "algorithm", "subject", "notes")]
        places.append(_tagged(name__icontains=word))
        if (number := word.removeprefix("#")).isdecimal():
            places.append(Q(pk=int(number)))
        runs = runs.filter(reduce(operator.or_, places))
    return runs


def _tagged(**name: str) -> Q:
    return Q(pk__in=Tag.objects.filter(**name).values("run"))
