import asyncio
import contextlib
import logging

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.http import QueryDict

from paceline_server.experiments.models import Run
from paceline_server.experiments.serializers import RunSerializer, SocketQuerySerializer
from paceline_server.experiments.tail import tail

logger = logging.getLogger(__name__)

BAD_QUERY, NO_SUCH_RUN, SERVER_ERROR = 4400, 4404, 1011


class RunConsumer(AsyncJsonWebsocketConsumer):
    """Sends a run's reports from a cursor on, each once and in order, and its buffer and status as they change."""

    sender: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        await self.accept()
        query = SocketQuerySerializer(data=QueryDict(self.scope["query_string"]))
        run = await database_sync_to_async(Run.objects.filter(pk=self.scope["url_route"]["kwargs"]["pk"]).first)()
        if run is None:
            await self.close(NO_SUCH_RUN, "There is no such run.")
        elif not query.is_valid():
            await self.close(BAD_QUERY, f"{', '.join(query.errors)}: should be a whole number, 0 or more.")
        elif (epoch := query.validated_data.get("epoch", run.epoch)) > run.epoch:
            await self.close(BAD_QUERY, f"epoch: the run is only in epoch {run.epoch}.")
        else:
            self.sender = asyncio.create_task(self.serve(run.pk, query.validated_data["after"], epoch))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: object) -> None:
        """Ignore what a client says."""

    async def disconnect(self, code: int) -> None:
        if self.sender:
            self.sender.cancel()

    async def serve(self, run_id: int, seq: int, epoch: int) -> None:
        try:
            await self.send_changes(run_id, seq, epoch)
            await self.close(NO_SUCH_RUN, "The run was deleted.")
        except OSError:
            pass  # The client has left.
        except Exception:
            # A socket that stayed open would pass for a run with nothing to say.
            logger.exception("Cannot serve %s", self.scope["path"])
            await self.close(SERVER_ERROR)

    async def send_changes(self, run_id: int, seq: int, epoch: int) -> None:
        buffer, state = None, None
        async with contextlib.aclosing(tail.follow(run_id)) as snapshots:
            async for snapshot in snapshots:
                run = snapshot.run
                if epoch > run.epoch:
                    continue  # The client has heard of a claim that the poller has yet to see.
                if epoch < run.epoch and seq > run.starts[epoch]:
                    seq = run.starts[epoch]  # Later attempts went on from here, or from further on.
                    await self.send_json({"type": "rewind", "after": seq, "epoch": run.epoch})
                epoch = run.epoch
                async for page in snapshot.pages_after(seq):
                    await self.send_json({"type": "reports", "reports": page})
                    seq = page[-1]["seq"]
                if snapshot.buffer and snapshot.buffer != buffer:
                    buffer = snapshot.buffer
                    await self.send_json({"type": "buffer", "buffer": buffer})
                # Last, so that a client that stops at a final status has all the reports.
                current = (run.status, run.phase, run.reason, run.notices, run.cancel_requested, run.epoch)
                if current != state:
                    state = current
                    await self.send_json({"type": "status", "status": run.status, "run": RunSerializer(run).data})
