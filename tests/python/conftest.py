import pytest

import bellmanite.solving


def pytest_addoption(parser):
    parser.addoption("--device", help="where every solve runs that names none: cuda or emulated")


@pytest.fixture(autouse=True, scope="session")
def _default_device(request):
    if (device := request.config.getoption("device")) is None:
        yield
        return
    convert = bellmanite.solving._core_options

    def on_device(mdp, criterion, method, options):
        return convert(mdp, criterion, method, {"device": device, **options})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bellmanite.solving, "_core_options", on_device)
        yield
