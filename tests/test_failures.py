"""Each failure gives one message, a non-zero exit, and no output or litter (see `Site.fail`)."""

import pytest

from .support import COUNT, MERGED_COUNT, as_lines, line_of, skewed_words

ONE_ATTEMPT = ["-D", "mapreduce.map.maxattempts=1", "-D", "mapreduce.reduce.maxattempts=1"]


def test_a_missing_input(anywhere):
    assert f"input path {anywhere.path('nothing')} does not exist" in anywhere.fail(
        "word-count", anywhere.path("nothing")
    )


def test_an_existing_output_is_left_alone(anywhere):
    anywhere.stored("out/precious", "data")
    run = anywhere.run("word-count", anywhere.write("in", "a"), "-o", anywhere.path("out"), "-q", check=False)
    assert (run.status, run.stderr) == (
        1,
        f"mrskew: output directory {anywhere.path('out')} already exists\n",
    )
    assert anywhere.listing("out") == ["precious"]


def test_a_mapper_error_names_the_line_and_the_input(anywhere):
    job = anywhere.job(COUNT.replace("word, 1", "word, int(word)"), base="MRJob")
    source = anywhere.stored("numbers.txt", as_lines([*range(5000), "12 twelve", *range(5000)]))
    message = anywhere.fail(job, source, "--reducers", 2, *ONE_ATTEMPT)
    assert "the mapper failed: ValueError: invalid literal for int() with base 10: 'twelve'" in message
    assert f'{job.name}", line {line_of(job, "int(word)")}, in mapper' in message
    assert "input: '12 twelve' in " in message
    assert message.rstrip().endswith("numbers.txt")


@pytest.mark.parametrize("method", ["reducer", "merger"])
def test_a_reduce_side_error_names_the_line_and_the_key(one_machine, method):
    total = "sum(values)" if method == "reducer" else "sum(partials)"
    job = one_machine.job(MERGED_COUNT.replace(total, f"{total} / (key != 'hot')"))
    message = one_machine.fail(
        job,
        one_machine.write("in", as_lines(skewed_words(500, hot_share=0.7))),
        "--reducers",
        2,
        *ONE_ATTEMPT,
    )
    assert "ZeroDivisionError" in message
    assert f'{job.name}", line {line_of(job, "key != ")}, in {method}' in message
    assert "key: 'hot'" in message


@pytest.mark.parametrize(
    "body, expected",
    [
        (
            COUNT + "    def combiner(self, key, values): yield key, {}[key]",
            ["the combiner failed: KeyError", "key: 'a'"],
        ),
        (COUNT.replace("word, 1", "word, {1}"), ["not JSON serializable", "in mapper", "input: 'a b'"]),
        (COUNT.replace("word, 1", "word, b'x'"), ["not JSON serializable", "in mapper"]),
        (COUNT.replace("word, 1", "word, 1, 2"), ["too many values", "in mapper"]),
        (COUNT.replace("yield word, 1", "yield word, exit(0)"), ["SystemExit"]),
        (COUNT.replace("yield word, 1", "return [next(iter(()))]"), ["StopIteration"]),
        (
            MERGED_COUNT.replace("yield key, sum(values)", "yield 'x', 1"),
            ["it was given the key '", "but yielded 'x'", "in reducer"],
        ),
        (COUNT + "    SPLIT = 'keys'", ['SPLIT must be "records", "values" or None']),
        (
            "    def merger(self, key, partials): pass\n    def mapper(self, _, line): pass",
            ["a merger needs a reducer"],
        ),
        ("    def mapper_cmd(self): return 'false'", ["`false` exited with status 1"]),
        ("    def mapper_cmd(self): return 'no-such-command'", ["cannot run `no-such-command`"]),
        (COUNT + "    def mapper_pre_filter(self): return 'no-such-command'", ["exited with status 127"]),
        (COUNT + "    FILES = ['absent.txt']", ["absent.txt, which does not exist"]),
        (
            COUNT + "    JOBCONF = {'mapreduce.job.reduces': 'many'}",
            ["mapreduce.job.reduces must be a whole number"],
        ),
        ("    def mapper(self, _, line) yield", ["SyntaxError", "line 6"]),
        ("    pass", ["Job has no mapper, reducer or steps"]),
    ],
)
def test_faults_in_a_job(one_machine, body, expected):
    message = one_machine.fail(one_machine.job(body), one_machine.write("in", "a b\n"), "--reducers", 2)
    for text in expected:
        assert text in message


def test_a_python_that_does_not_exist(in_processes):
    message = in_processes.fail(
        "word-count", in_processes.write("in", "a"), "--python-bin", "/no/python", *ONE_ATTEMPT
    )
    assert "/no/python" in message


def test_a_failure_in_the_second_step_publishes_nothing(local):
    job = local.job(
        COUNT
        + """
    def steps(self):
        return [MRStep(mapper=self.mapper, reducer=self.reducer), MRStep(reducer=lambda key, values: 1 / 0)]
    """
    )
    assert "Step 2 of 2 failed" in local.fail(job, local.write("in", "a"))
