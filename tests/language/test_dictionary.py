import lemminflect

from hippocampus.language import dictionary


def test_it_answers_as_the_library_does():
    listed, overrides = ([line.split(",")[0] for line in lines] for lines in dictionary._lists())
    words = [*listed[::7], *overrides, "can", "would", "Saw", "SAW", "zzzq", "a,b", "saw,verb", ""]
    assert len(words) > 10_000
    assert [w for w in words if dictionary.lemmas(w) != lemminflect.getAllLemmas(w)] == []
