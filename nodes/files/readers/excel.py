"""Excel workbooks: every sheet as CSV, with the values that its formulas last had."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO, StringIO
from typing import Any

from openpyxl import load_workbook

from nodes.files.readers.base import Reading

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def read(data: bytes) -> Reading:
    return Reading(MEDIA_TYPE).with_text(_lines(data))


def _lines(data: bytes) -> Iterator[str]:
    values, formulas = (
        load_workbook(BytesIO(data), read_only=True, data_only=only).worksheets
        for only in (True, False)
    )
    for sheet, written in zip(values, formulas, strict=True):
        yield f"[{'Sheet' if sheet.sheet_state == 'visible' else 'Hidden sheet'} {sheet.title}]\n"
        for row, written_row in zip(_rows(sheet), _rows(written), strict=True):
            cells = list(map(_shown, row, written_row))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                csv.writer(line := StringIO(), lineterminator="\n").writerow(cells)
                yield line.getvalue()
        yield "\n"


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some programs declare fewer rows than they write.
    return sheet.iter_rows()


def _shown(cell: Any, written: Any) -> str:
    value = cell.value
    if value is None:
        # A program that wrote a formula may never have computed it. "str" marks an empty result.
        uncomputed = written.data_type == "f" and cell.data_type != "str"
        return str(getattr(written.value, "text", written.value)) if uncomputed else ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    # An escaped sign is only a label, and does not multiply.
    if isinstance(value, int | float) and re.search(r"(?<!\\)%$", cell.number_format):
        return f"{value * 100:.15g}%"
    if isinstance(value, int) and set(cell.number_format) == {"0"}:  # Postcodes and the like.
        return str(value).zfill(len(cell.number_format))
    return f"{value:.15g}" if isinstance(value, float) else str(value)  # Excel keeps 15 digits.
