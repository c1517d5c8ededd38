import json
from io import BytesIO

from hypothesis import given
from hypothesis import strategies as st

from adapters.exports.parsing import _Nesting
from tests.harness import Installed

TEXT = st.text('"\\[]{}a', max_size=6)
VALUES = st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner))


def depth(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@given(VALUES, st.integers(1, 9))
def test_depth_is_that_of_the_json_however_it_is_read(value, size):
    stream, nesting = BytesIO(json.dumps(value).encode()), _Nesting()
    chunks = iter(lambda: stream.read(size), b"")
    assert max(map(nesting.deepest_in, chunks)) == depth(value)


async def test_an_export_of_nested_brackets_is_refused(tmp_path):
    head = '{"guild": {"id": "1"}, "channel": {"id": "2"}, "messages": '
    (tmp_path / "deep.json").write_text(head + '["]",' * 200_000)
    result = await Installed(tmp_path)("import", "deep.json")
    assert (result.code, "levels deep" in result.err) == (1, True), result.err
