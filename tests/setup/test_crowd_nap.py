import numpy as np

from voxkernel.embedders.projection import CrowdNapSettings, unit_length


def test_what_a_crowd_and_a_channel_add_is_removed_and_other_people_stay_as_they_are(rng):
    child, channel, corpus, elsewhere = np.eye(100)[:4]

    def people(count, shared):
        return rng.normal(0, 0.1, (count, 100)) + shared

    voices = np.vstack([people(20, child + corpus / 2), people(40, corpus / 2)])
    vectors, speakers = np.vstack([voices, voices + channel]), np.tile(np.arange(60), 2)
    projection = CrowdNapSettings(rank=1, nuisance=1).train(vectors.astype(np.float32), speakers)

    def likeness(shared, project):
        directions = project(people(200, shared))
        return np.mean(directions[:100] @ directions[100:].T)

    for shared in child, channel:
        assert likeness(shared, unit_length) > 0.45 and likeness(shared, projection) < 0.15
    for shared in corpus / 2, elsewhere / 2, 0:
        assert abs(likeness(shared, projection) - likeness(shared, unit_length)) < 0.05
