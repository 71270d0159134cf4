"""What a run wrote in its folder."""

from pathlib import PurePath

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from paceline.storage.checkpoint_index import list_checkpoints
from paceline_server.downloads import Download
from paceline_server.experiments.run_files import list_files, open_file
from paceline_server.experiments.run_log import RunLog
from paceline_server.experiments.serializers import records as shapes
from paceline_server.experiments.views.base import PartOfRunViewSet
from paceline_server.paging import page_of, whole_list
from paceline_server.queries import read_query


class FileViewSet(PartOfRunViewSet):
    @extend_schema(parameters=[shapes.LogQuerySerializer], responses=shapes.LogSerializer)
    @action(detail=True)
    def logs(self, request: Request, pk: str) -> Response:
        """Return the next piece of what the run printed."""
        log = RunLog(self.get_object().folder)
        text, offset = log.read(read_query(request, shapes.LogQuerySerializer)["after"])
        return Response({"text": text, "offset": offset})

    @extend_schema(responses=page_of(shapes.CheckpointSerializer))
    @action(detail=True)
    def checkpoints(self, request: Request, pk: str) -> Response:
        """List the checkpoints that the run has kept, oldest first."""
        return whole_list(shapes.CheckpointSerializer(list_checkpoints(self.get_object().folder), many=True).data)

    @extend_schema(responses=page_of(shapes.FileSerializer))
    @action(detail=True)
    def files(self, request: Request, pk: str) -> Response:
        """List the files in the run's folder."""
        return whole_list({"path": path, "bytes": size} for path, size in list_files(self.get_object().folder).items())

    @extend_schema(
        operation_id="runs_files_download", responses={(200, "application/octet-stream"): OpenApiTypes.BINARY}
    )
    def download(self, request: Request, pk: str, path: str) -> Download:
        """Download one of those files."""
        try:
            return Download(open_file(self.get_object().folder, path), PurePath(path).name)
        except OSError:
            raise NotFound(
                "The run has no such file. An old checkpoint is deleted when a new one is written."
            ) from None
