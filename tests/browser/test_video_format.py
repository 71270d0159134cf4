import pytest

from benchmarks.served import eventually
from tests.server.live import SHORT, ended


@pytest.mark.slow
def test_chromium_plays_and_seeks_a_video_with_its_login_cookie(server, page):
    ended(server, run_id := server.submit(SHORT | {"stop": {"env_steps": 100}}))
    video = eventually(lambda: server.api.get(f"/runs/{run_id}/videos/").json()["results"])[-1]
    page.goto("/")
    played = page.evaluate(
        """(src) => new Promise((resolve, reject) => {
            const video = Object.assign(document.createElement("video"), {src, muted: true});
            video.onerror = () => reject(video.error.message);
            video.onloadeddata = () => { video.currentTime = 0.1; };
            video.onseeked = () => resolve([video.videoWidth, video.currentTime, video.duration]);
        })""",
        video["url"],
    )
    assert played == pytest.approx([600, 0.1, (video["episode_length"] + 1) / 50], abs=0.005)
