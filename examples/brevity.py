"""A reward of one's own, in TRL's signature: a score for each completion, from any of the dataset's columns."""


def wasted_characters(completions, answer, **_):
    return [max(len(text.strip()) - len(wanted), 0) for text, wanted in zip(completions, answer, strict=True)]
