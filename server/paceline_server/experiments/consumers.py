"""A run's WebSocket."""

import asyncio
import contextlib
import logging

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import QueryDict

from paceline_server.accounts.roles import may_change
from paceline_server.experiments.models import Run
from paceline_server.experiments.serializers.records import SocketQuerySerializer
from paceline_server.experiments.tail import message, tail

logger = logging.getLogger(__name__)

BAD_QUERY, NO_SUCH_RUN, SERVER_ERROR = 4400, 4404, 1011


class RunConsumer(AsyncWebsocketConsumer):
    """Sends a run's reports from a cursor on, each once and in order, and its buffer and status as they change."""

    sender: asyncio.Task[None] | None = None
    may_change = False

    async def connect(self) -> None:
        await self.accept()
        query = SocketQuerySerializer(data=QueryDict(self.scope["query_string"]))
        run = await self.find_run()
        if run is None:
            await self.close(NO_SUCH_RUN, "There is no such run.")
        elif not query.is_valid():
            await self.close(BAD_QUERY, f"{', '.join(query.errors)}: should be a whole number, 0 or more.")
        elif (epoch := query.validated_data.get("epoch", run.epoch)) > run.epoch:
            await self.close(BAD_QUERY, f"epoch: the run is only in epoch {run.epoch}.")
        else:
            self.sender = asyncio.create_task(self.serve(run.pk, query.validated_data["after"], epoch))

    @database_sync_to_async
    def find_run(self) -> Run | None:
        run = Run.objects.filter(pk=self.scope["url_route"]["kwargs"]["pk"]).first()
        self.may_change = run is not None and may_change(self.scope["user"], run.experiment.owner.pk)
        return run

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
                if epoch < run.epoch and seq > (start := min(run.starts[epoch:])):
                    seq = start
                    await self.send(message("rewind", after=seq, epoch=run.epoch))
                epoch = run.epoch
                async for page in snapshot.pages_after(seq):
                    await self.send(page.message)
                    seq = page.last
                if snapshot.buffer_message not in (None, buffer):
                    await self.send(buffer := snapshot.buffer_message)
                # Last, so that a client that stops at a final status has all the reports.
                if snapshot.state != state:
                    state, described = snapshot.state, snapshot.description | {"may_change": self.may_change}
                    await self.send(message("status", status=run.status, run=described))
