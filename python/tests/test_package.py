from importlib import metadata


def test_the_version_is_the_workspace_s():
    assert metadata.version("stratc") == "0.1.0"
