from typing import cast

from django.contrib.auth.models import User
from rest_framework import viewsets
from rest_framework.exceptions import PermissionDenied

from paceline_server.accounts.roles import may_change
from paceline_server.experiments.models import Experiment, Run
from paceline_server.json_bodies import JSONRenderer


class ApiViewSet(viewsets.GenericViewSet):
    renderer_classes = [JSONRenderer]

    @property
    def user(self) -> User:
        return cast(User, self.request.user)  # Nobody gets this far without signing in.

    def check_owner(self, experiment: Experiment) -> None:
        if not may_change(self.user, experiment.owner.pk):
            raise PermissionDenied(f"Only {experiment.owner}, who submitted this, or an admin can change it.")


class PartOfRunViewSet(ApiViewSet):
    """Routes under runs/{id}/ that give something other than the run."""

    queryset = Run.objects.all()
    pagination_class = None
