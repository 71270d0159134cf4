"""A reward that differs within every group, so that no group can be skipped."""


def varied(completions, **_):
    return [len(text) / 100 + position % 2 for position, text in enumerate(completions)]
