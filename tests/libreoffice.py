"""Opening, recalculating and sorting workbooks in LibreOffice, as a user would."""

import os
import shutil
import subprocess
from xml.sax.saxutils import escape

import pytest

needs_libreoffice = pytest.mark.skipif(
    not shutil.which("soffice") and not os.environ.get("CI"), reason="LibreOffice: install libreoffice-calc-nogui"
)

_MACRO = """
Sub Main
    On Error GoTo Failed
    For Each fileName In Split(Environ("WORKBOOKS"), "|")
        book = StarDesktop.loadComponentFromURL(fileName, "_blank", 0, Array(Setting("Hidden", True)))
        Save book, fileName & ".opened.xlsx"
        For Each tableName In book.DatabaseRanges.ElementNames
            SortDescending book.DatabaseRanges.getByName(tableName).ReferredCells
        Next
        filters = book.getPropertyValue("UnnamedDatabaseRanges")
        For index = 0 To book.Sheets.Count - 1
            If filters.hasByTable(index) Then
                SortDescending filters.getByTable(index).ReferredCells
            ElseIf book.DatabaseRanges.Count = 0 And index = 0 Then
                sheet = book.Sheets.getByIndex(0)
                block = sheet.createCursorByRange(sheet.getCellByPosition(0, 0))
                block.collapseToCurrentRegion()
                SortDescending block
            End If
        Next
        Save book, fileName & ".sorted.xlsx"
        book.close(True)
    Next
    StarDesktop.terminate()
    Exit Sub
Failed:
    Open Environ("ERROR_FILE") For Output As #1
    Print #1, fileName & ", macro line " & Erl & ": " & Error$
    Close #1
    StarDesktop.terminate()
End Sub

Sub SortDescending(cells)
    Dim keys(0) As New com.sun.star.table.TableSortField
    keys(0).Field = 0
    keys(0).IsAscending = False
    cells.sort(Array(Setting("SortFields", keys()), Setting("ContainsHeader", True), Setting("IsSortColumns", False)))
End Sub

Sub Save(book, url)
    book.calculateAll()
    book.storeToURL(url, Array(Setting("FilterName", "Calc MS Excel 2007 XML")))
End Sub

Function Setting(settingName, settingValue)
    Dim result As New com.sun.star.beans.PropertyValue
    result.Name = settingName
    result.Value = settingValue
    Setting = result
End Function
"""
_LIBRARY = 'xmlns:library="http://openoffice.org/2000/library"'
_PROFILE = {
    # Unless its setup is marked as complete, LibreOffice replaces the macros with its own.
    "registrymodifications.xcu": '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
    '<item oor:path="/org.openoffice.Setup/Office"><prop oor:name="ooSetupInstCompleted"><value>true</value></prop>'
    "</item></oor:items>",
    "basic/script.xlc": f'<library:libraries {_LIBRARY}><library:library library:name="Standard"/></library:libraries>',
    "basic/Standard/script.xlb": f'<library:library {_LIBRARY} library:name="Standard">'
    '<library:element library:name="Check"/></library:library>',
    "basic/Standard/Check.xba": '<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Check" '
    f'script:language="StarBasic">{escape(_MACRO)}</script:module>',
}


def open_and_sort(paths, profile):
    """Save two recalculated copies beside each workbook: NAME.opened.xlsx and NAME.sorted.xlsx.

    In the second, each table and filter is sorted by its first column, descending. Where there is neither, the block
    of cells at A1 is. LibreOffice starts once, with its settings in the folder `profile`.
    """
    for name, content in _PROFILE.items():
        path = profile / "user" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    options = [f"-env:UserInstallation={profile.as_uri()}", "--headless", "--norestore"]
    error_file = profile / "error.txt"
    env = os.environ | {"WORKBOOKS": "|".join(path.as_uri() for path in paths), "ERROR_FILE": str(error_file)}
    subprocess.run(["soffice", *options, "macro:///Standard.Check.Main"], env=env, check=True, timeout=300)
    assert not error_file.exists(), error_file.read_text(errors="replace")
