"""The web process: Django for HTTP, Channels for sockets. It imports neither torch nor Ray."""

import os
import warnings

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "paceline_server.settings")
# Django reads each of WhiteNoise's files whole and warns of it. They are small.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

http = get_asgi_application()

# Models can be imported only once Django is set up.
from paceline_server.body_limit import BodyLimit  # noqa: E402
from paceline_server.urls import sockets  # noqa: E402

application = ProtocolTypeRouter({"http": BodyLimit(http), "websocket": sockets})
