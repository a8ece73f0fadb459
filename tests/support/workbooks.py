"""Workbook fixtures written by XlsxWriter."""

import io

import xlsxwriter


def build_workbook(**sheets):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}) as workbook:
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return output.getvalue()
