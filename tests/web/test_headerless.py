import numpy as np

from voxkernel.audio.decode import read_audio
from voxkernel.service.demo import EXAMPLES


def test_an_uploads_name_or_the_query_says_how_to_read_raw_samples(client):
    reference = "a.opus", (EXAMPLES / "john-1.opus").read_bytes()
    raw = np.round(read_audio(EXAMPLES / "john-2.opus").samples[:48_000] * 32767).astype("<i2").tobytes()

    def compare(name, **options):
        return client.post(
            "/v1/compare", files=[("audio", reference), ("audio", (name, raw))], params=options
        )

    by_name = compare("call.sln16").json()
    assert by_name["accepted"]
    assert compare("blob", format="pcm", rate=16_000).json() == by_name
    assert compare("blob").json()["error"] == "unreadable"
