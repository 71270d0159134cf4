from rest_framework import serializers, viewsets

from paceline.spec.recipes import Recipe
from paceline_server.dispatch_modes.models import DispatchMode, DispatchProfile


class DispatchModeSerializer(serializers.ModelSerializer):
    class Meta:
        model = DispatchMode
        fields = read_only_fields = ["id", "name", "description", *Recipe.model_fields]


class DispatchProfileSerializer(serializers.ModelSerializer):
    modes = serializers.DictField(child=DispatchModeSerializer(), help_text="By tunable method.")

    class Meta:
        model = DispatchProfile
        fields = read_only_fields = ["id", "name", "description", "is_default", "modes"]


class DispatchModeViewSet(viewsets.ReadOnlyModelViewSet):
    """Named recipes for splitting a batch among workers. They are edited in the admin."""

    queryset = DispatchMode.objects.all()
    serializer_class = DispatchModeSerializer


class DispatchProfileViewSet(viewsets.ReadOnlyModelViewSet):
    """What a spec's `dispatch` can name. They are edited in the admin."""

    queryset = DispatchProfile.objects.prefetch_related("bindings__mode")
    serializer_class = DispatchProfileSerializer
