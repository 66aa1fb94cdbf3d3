import canet


def test_every_public_name_can_be_imported():
    assert [name for name in canet.__all__ if not hasattr(canet, name)] == []


def test_errors_and_warnings_can_be_caught_as_pythons_own():
    assert issubclass(canet.CaNetError, ValueError)
    assert issubclass(canet.CaNetWarning, UserWarning)
