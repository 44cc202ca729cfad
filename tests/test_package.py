"""What `import zhtk` offers."""

import zhtk


def test_dir_lists_the_public_names_and_no_others():
    assert {name for name in dir(zhtk) if not name.startswith("_")} == set(zhtk.__all__) - {"__version__"}
    assert all(hasattr(zhtk, name) for name in dir(zhtk))
