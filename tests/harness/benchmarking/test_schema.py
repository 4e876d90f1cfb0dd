from dataclasses import dataclass, fields

import pytest

from crosscount.harness.benchmarking import schema


@pytest.mark.parametrize("record_class", schema.WIRE_NAMES)
def test_each_stored_field_has_a_distinct_wire_name(record_class):
    wire_names = schema.WIRE_NAMES[record_class]
    assert set(wire_names) == {field.name for field in fields(record_class)}
    assert len(set(wire_names.values())) == len(wire_names)


def test_a_renamed_field_keeps_its_wire_name_or_raises(monkeypatch):
    @dataclass
    class Record:
        new_name: int = 0

    monkeypatch.setitem(schema.WIRE_NAMES, Record, {"old_name": "old_name"})
    with pytest.raises(KeyError, match="new_name"):
        schema.encode_record(Record(7))
    monkeypatch.setitem(schema.WIRE_NAMES, Record, {"new_name": "old_name"})
    assert schema.encode_record(Record(7)) == {"old_name": 7}
    assert schema.decode_record({"old_name": 7}, Record) == Record(7)
