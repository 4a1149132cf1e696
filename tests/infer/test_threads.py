from embedding import assert_steady


def test_threads_share_a_classifier_without_changed_answers_or_growth(tmp_path):
    assert_steady(tmp_path, calls=10_000)
