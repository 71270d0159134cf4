from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from paceline.importing import Fate, import_config


def _hint(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=500, help_text=help_text)


class PeerConfigSerializer(serializers.Serializer):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False, help_text="An rl-zoo or RLlib YAML file.")
    filename = _hint("For rl-zoo, whose files are named for their algorithm.")
    env = _hint("The env whose entry or experiment to take.")
    algorithm = _hint("Needed if neither the text nor the filename says.")
    drop_unsupported = serializers.BooleanField(required=False, help_text="Leave such keys out, and do not refuse.")


class AccountLineSerializer(serializers.Serializer):
    key = serializers.CharField()
    fate = serializers.ChoiceField([fate.value for fate in Fate])
    note = serializers.CharField()


class ImportedSerializer(serializers.Serializer):
    spec = serializers.DictField()
    yaml = serializers.CharField(help_text="The spec, with comments that say where each value came from.")
    account = AccountLineSerializer(many=True)


class ImportView(APIView):
    permission_classes = [IsAuthenticated]  # It changes nothing, so viewers may too.

    @extend_schema(request=PeerConfigSerializer, responses=ImportedSerializer)
    def post(self, request: Request) -> Response:
        """Translate another tool's config into a spec, and say what became of each key. Nothing is submitted."""
        config = PeerConfigSerializer(data=request.data)
        config.is_valid(raise_exception=True)
        return Response(ImportedSerializer(import_config(**config.validated_data)).data)
