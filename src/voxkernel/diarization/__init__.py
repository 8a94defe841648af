"""Who speaks when: from a recording to turns, each with a talker who has no name yet."""
