"""The database is the only truth about a run."""

from paceline_server.experiments.models.chunks import Chunk
from paceline_server.experiments.models.cluster import Cluster
from paceline_server.experiments.models.experiments import CodeFile, Conflict, Experiment
from paceline_server.experiments.models.records import BufferSnapshot, Report, Samples
from paceline_server.experiments.models.runs import ACTIVE, QUEUE_ORDER, Run, Tag

__all__ = [
    "ACTIVE",
    "QUEUE_ORDER",
    "BufferSnapshot",
    "Chunk",
    "Cluster",
    "CodeFile",
    "Conflict",
    "Experiment",
    "Report",
    "Run",
    "Samples",
    "Tag",
]
