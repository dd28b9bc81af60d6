import pytest

from hippocampus.capture.extractors.meaning import MeaningCheck
from hippocampus.models import model_files
from hippocampus.models.encoders import Embedder, EntailmentModel
from hippocampus.records.settings import Settings
from tests.conftest import MODELS


@pytest.fixture(scope="session")
def meaning(models):
    settings = Settings()
    embedder = Embedder(*model_files.locate(settings.embedding_model, MODELS))
    entailment = EntailmentModel(*model_files.locate(settings.entailment_model, MODELS))
    return MeaningCheck(embedder, lambda: entailment)
