import pytest

from .models import MODELS, started_system


@pytest.fixture(params=MODELS, scope="module")
def entry(request):
    """Its scope keeps one model's tests together, while the context still holds that model's programs."""
    return MODELS[request.param]


@pytest.fixture
def system(ctx, entry):
    return started_system(ctx, entry)
