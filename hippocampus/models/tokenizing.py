"""A model's tokenizer, which loads its whole vocabulary only once there is a second text."""

from functools import cached_property
from pathlib import Path

import orjson
from tokenizers import Encoding, Tokenizer

_MAX_TOKENS = 192


class Tokens:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_first = True

    def __call__(self, text: str, pair: str | None = None) -> Encoding:
        """A cold recall has one question, and the vocabulary would be a tenth of its time."""
        is_first, self._is_first = self._is_first, False
        tokenizer = self._just_for(text) if is_first and pair is None else self._whole
        return tokenizer.encode(text, pair)

    @cached_property
    def _whole(self) -> Tokenizer:
        return _unpadded(Tokenizer.from_file(str(self._path)))

    def _just_for(self, text: str) -> Tokenizer:
        """WordPiece only ever looks up parts of the text's words, so the rest can be left out."""
        described = orjson.loads(self._path.read_bytes())
        model, added = described["model"], [token["content"] for token in described["added_tokens"]]
        is_plain = described["normalizer"] and described["pre_tokenizer"]
        if model.get("type") != "WordPiece" or not is_plain or any(a in text for a in added):
            return self._whole
        vocabulary, always = model["vocab"], [model["unk_token"], *added]
        if not all(piece in vocabulary for piece in always):  # They would be numbered afresh.
            return self._whole

        def knowing(pieces: list[str]) -> Tokenizer:
            model["vocab"] = {piece: vocabulary[piece] for piece in pieces if piece in vocabulary}
            return _unpadded(Tokenizer.from_buffer(orjson.dumps(described)))

        bare = knowing(always)
        words = bare.pre_tokenizer.pre_tokenize_str(bare.normalizer.normalize_str(text))
        parts = [
            (model["continuing_subword_prefix"] if start else "") + word[start:end]
            for word, _ in words
            if len(word) <= model["max_input_chars_per_word"]
            for start in range(len(word))
            for end in range(start + 1, len(word) + 1)
        ]
        return knowing([*always, *parts])


def _unpadded(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    return tokenizer
