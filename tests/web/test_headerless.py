from voxkernel.service.demo import EXAMPLES

WAV_HEADER_BYTES = 44


def test_an_uploads_name_or_the_query_says_how_to_read_raw_samples(client, wav):
    reference, whole = ("a.opus", (EXAMPLES / "john-1.opus").read_bytes()), wav("john-2")
    raw = whole[WAV_HEADER_BYTES:]

    def compare(name, data, **options):
        files = [("audio", reference), ("audio", (name, data))]
        return client.post("/v1/compare", files=files, params=options).json()

    expected = compare("call.wav", whole)["score"]
    assert compare("call.sln16", raw)["score"] == expected
    assert compare("blob", raw, format="pcm", rate=16_000)["score"] == expected
    assert compare("blob", raw)["error"] == "unreadable"
