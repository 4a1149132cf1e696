from embedding import assert_steady


def test_a_million_calls_from_four_threads(tmp_path):
    print(assert_steady(tmp_path, calls=1_000_000))
