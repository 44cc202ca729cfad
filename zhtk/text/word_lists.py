"""Finds the words in the lines of a word list or a dictionary.

A dictionary's line has one word, the headword, with annotations such as a count, a tag or pinyin.
"""

import csv
import re
import unicodedata
from collections.abc import Sequence

from zhtk.core.han import HAN

# A comment after an entry: ` # tax` in `发票 # tax`.
_TRAILING_COMMENT = re.compile(r"\s#\s.*")
# A Weibo topic such as #个税#, which is an entry and not a comment.
_HASHTAG = re.compile(r"#[^#\s][^#]*#")
# The lines around a list that was pasted from a chat: ```text and ```.
_CODE_FENCE = re.compile(r"```[a-z]*\s*")
# The YAML header of a Rime dictionary, from its line `name: luna_pinyin` to its line `...`.
_RIME_HEADER = re.compile(r"^(?:---[ \t]*\n)?name:.*\n(?:.*\n){0,200}?\.\.\.[ \t]*$", re.MULTILINE)

# In a table's header, the names of columns that hold words, and of those that hold something else.
_WORD_COLUMNS = {"word", "words", "term", "terms", "stopword", "stopwords", "keyword", "keywords"}
_WORD_COLUMNS |= {"词", "词语", "词汇", "词条", "单词", "术语", "停用词", "关键词", "詞", "詞語", "詞彙", "術語"}
_OTHER_COLUMNS = {"id", "freq", "frequency", "count", "df", "weight", "pos", "tag", "pinyin"}
_OTHER_COLUMNS |= {"序号", "编号", "词频", "频次", "频率", "次数", "权重", "词性", "拼音", "释义", "詞頻", "詞性"}
_MAX_TITLE_LINES = 3  # how many lines may come before a table's header

_HAN_CHARACTER = re.compile(f"[{HAN}]")
# A tab, comma or semicolon, as in `发票,3`, but not the comma in 1,000.
_BETWEEN_CELLS = re.compile(r"[\t，;]|(?<!\d),|,(?!\d{3})")
# The same, and also 、 or spaces between Han characters, as in `发票、个税 社保`.
_BETWEEN_WORDS = re.compile(rf"{_BETWEEN_CELLS.pattern}|、|(?<=[{HAN}])\s+(?=[{HAN}])")
# A count or a weight: 3, 1,000, -0.5, 1e-5 or 20%.
_NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][+-]?\d+)?%?")
# One of jieba's part-of-speech tags, such as n, nr, vn or eng.
_POS_TAG = re.compile(r"[a-z]|[abdnrtvz]g|a[dn]|df|m[gq]|n[rstwxz]|nrfg|nrt|r[rz]|u[dgjlvz]|v[dinq]|eng")
# One syllable without accents, and perhaps with a tone number: fa, piao4 or zhuang.
_PINYIN_SYLLABLE = re.compile(
    r"(?:[zcs]h|[bpmfdtnlgkhjqxrzcsyw])?[aeiouv]{1,3}(?:ng(?![aeiou])|[nr](?![aeiouv]))?[0-5]?"
)
# What may stand between or around syllables, as in `fa piao`, `fa'piao` or `[fa|piao]`.
_BETWEEN_SYLLABLES = re.compile(r"[\s'’|:()（）\[\]]+")
# One field of a line that is separated by spaces. Pinyin in brackets is one field, so `发票(fa piao) 3` has three.
_SPACED_FIELD = re.compile(r"[(（\[][a-z][^()（）\[\]]*[)）\]](?!\S)|\S+?(?=[(（\[][a-z]|\s|$)")
# The most common kind of line, jieba's `发票 3 n`. Group 1 is the word.
_JIEBA_LINE = re.compile(r"(\w+) \d+(?: [a-z]+)?")
# A word with a tag or a count joined to it: `发票/n`, `发票:3` or `发票|3|n`. Group 1 is the word.
_JOINED_ANNOTATIONS = re.compile(rf"([^\s/|:：]+)(?<=[{HAN}])(?:[/|:：](?:\d+(?:\.\d+)?|{_POS_TAG.pattern}))+")
# Syllables that each start with a capital: FaPiao.
_CAPITALIZED_SYLLABLES = re.compile(r"(?:[A-Z][a-z]+){2,}")
# A line of CC-CEDICT, such as `發票 发票 [fa1 piao4] /invoice/`. Group 1 is the Simplified word.
_CEDICT_LINE = re.compile(r"\S+ (\S+) \[[^\]]+\] /.*/")


def content_lines(text: str) -> list[str]:
    """Return the lines that hold entries: without comments, a Rime dictionary's header, or a table's other columns."""
    text = _RIME_HEADER.sub("", "\n".join(text.splitlines()), count=1)
    lines = [_TRAILING_COMMENT.sub("", line) for line in text.splitlines()]
    if lines and _CODE_FENCE.fullmatch(lines[0]):
        lines = [line for line in lines if not _CODE_FENCE.fullmatch(line)]
    lines = [line for line in lines if line.strip() and not _is_comment(line.strip())]
    for position, line in enumerate(lines[: _MAX_TITLE_LINES + 1]):
        if line.strip().startswith(("[", "@include")):
            break
        if words := _words_below_header(line, lines[position + 1 :], is_first_line=position == 0):
            return words
    return [line.strip() for line in lines]


def is_dictionary(lines: Sequence[str]) -> bool:
    """Return whether most lines are one word with a count, a tag or a spelling beside it."""
    annotated = sum(_headword(line) is not None for line in lines)
    return annotated > 1 and 2 * annotated > len(lines)


def words_in_line(line: str, in_dictionary: bool) -> list[str]:
    """Return the words of a line: one word without its annotations, or a list of several words."""
    if line.isalnum() or not any(map(str.isalnum, line)):
        return [line]
    if in_dictionary and (entry := _JIEBA_LINE.fullmatch(line)):
        return [entry[1]]
    if line.startswith('["') and line.endswith('"]'):
        line = line[1:-1]
    headword = _headword(line)
    if headword is not None and (in_dictionary or _is_clearly_annotated(line, headword)):
        line = headword
    words = (" ".join(word.strip().strip('"').split()) for word in _BETWEEN_WORDS.split(line))
    return [word for word in words if word]


def _is_comment(line: str) -> bool:
    # A lone # or // is an entry: public stop lists hold them among their symbols.
    if line.startswith(("//", ";")):
        return any(map(str.isalnum, line)) and line.count(";") < 2
    return line.startswith("#") and line != "#" and not _HASHTAG.fullmatch(line)


def _words_below_header(header: str, lines: list[str], is_first_line: bool) -> list[str]:
    """Return the cells of a table's columns of words, or nothing if the line is no header."""
    separator = next((candidate for candidate in "\t,，; " if candidate in header.strip()), None)
    if separator is None:
        return []
    names = [name.strip().lower() for name in _table_cells(header, separator)]
    columns = [column for column, name in enumerate(names) if name in _WORD_COLUMNS]
    other_names = _OTHER_COLUMNS.intersection(names)
    # A list of words may have 'word' or 'count' among them, so further down a header needs both kinds of name.
    if columns and not other_names and (not is_first_line or columns[0] > 0 or separator == " "):
        return []
    if not columns and is_first_line and any(not name.isascii() for name in other_names):
        columns = [column for column, name in enumerate(names) if name and name not in _OTHER_COLUMNS][:1]
    if not columns:
        return []
    if separator == " " and columns == [0]:
        return [line.strip() for line in lines]  # a word may have spaces too, so `_headword` splits these lines later
    rows = (_table_cells(line, separator) for line in lines)
    return [row[column].strip() for row in rows for column in columns if column < len(row) and row[column].strip()]


def _table_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator))


def _headword(line: str) -> str | None:
    """Return the word of a line that may be a dictionary's, or None if the line has no annotations."""
    if line.isalnum():
        return None
    if entry := _JIEBA_LINE.fullmatch(line) or _CEDICT_LINE.fullmatch(line) or _JOINED_ANNOTATIONS.fullmatch(line):
        return entry[1]
    cells = line.split("\t") if "\t" in line else _BETWEEN_CELLS.split(line)
    cells = [cell.strip().strip('"') for cell in cells if cell.strip()]
    if len(cells) > 1:
        word = _headword_in_cells(cells, has_tabs="\t" in line)
        if "\t" in line:
            return word
        return _headword_between_spaces(word or cells[0], is_cell=True) or word
    return _headword_between_spaces(cells[0], is_cell=False) if cells else None


def _headword_in_cells(cells: list[str], has_tabs: bool) -> str | None:
    """Return the word among a line's cells, or None if no other cell is a count, a tag or a spelling."""
    words = [cell for cell in cells if _HAN_CHARACTER.search(cell)]
    words = words or [cell for cell in cells if not _NUMBER.fullmatch(cell)] or cells
    word = words[0]
    others = cells.copy()
    others.remove(word)
    if any(_NUMBER.fullmatch(cell) for cell in others):
        return word
    if word.isascii():
        return None
    has_code = has_tabs and any(cell.isascii() and cell.islower() for cell in others)  # as in a Wubi table
    return word if has_code or any(_POS_TAG.fullmatch(cell) or _is_pinyin_of(word, cell) for cell in others) else None


def _headword_between_spaces(line: str, is_cell: bool) -> str | None:
    """Return the word in `word 3 n` (jieba), `word n 3 v 2` (HanLP), `word pin yin` or `pin'yin word 3`."""
    all_fields = _SPACED_FIELD.findall(line)
    fields = all_fields.copy()
    count_positions = [position for position, field in enumerate(fields) if position and _NUMBER.fullmatch(field)]
    if (
        count_positions
        and count_positions == list(range(2, len(fields), 2))
        and len(fields) % 2
        and fields[1].islower()
    ):
        fields = fields[:1]  # pairs of a tag and a count follow the word, as in HanLP
    elif count_positions and (not is_cell or count_positions[-1] < len(fields) - 1):
        fields = fields[: count_positions[-1]]  # a count and perhaps a tag follow the word, as in jieba
    elif len(fields) == 2 and _POS_TAG.fullmatch(fields[1]) and not fields[0][-1].isascii():
        fields = fields[:1]
    rest = " ".join(fields[1:])
    if len(fields) == 2 and re.fullmatch(r"\d+[.、]?", fields[0]):  # a row's number
        fields = fields[1:]
    elif len(fields) > 1 and (_is_pinyin_of(fields[0], rest) or _are_initials_of(fields[0], rest)):
        fields = fields[:1]
    elif len(fields) > 1 and _is_pinyin_of(fields[-1], " ".join(fields[:-1])):
        fields = fields[-1:]
    return " ".join(fields) if len(fields) < len(all_fields) else None


def _is_pinyin_of(word: str, spelling: str) -> bool:
    """Return whether the spelling has about one syllable of pinyin for each Han character of the word."""
    han_count = len(_HAN_CHARACTER.findall(word))
    toneless = "".join(letter for letter in unicodedata.normalize("NFD", spelling) if not unicodedata.combining(letter))
    parts = _BETWEEN_SYLLABLES.split(toneless)
    if not han_count or _HAN_CHARACTER.search(spelling):
        return False
    # The Latin letters of a word such as T恤 are spelt as they are.
    parts = [part for part in parts if part.lower() not in word.lower()]
    if len(parts) > 1 or _CAPITALIZED_SYLLABLES.fullmatch(toneless):
        parts = [part.lower() for part in parts]
    syllables = [syllable for part in parts for syllable in _PINYIN_SYLLABLE.findall(part)]
    # Written as one word, xi'an looks like one syllable.
    return bool(syllables) and "".join(syllables) == "".join(parts) and 0 <= han_count - len(syllables) <= 1


def _are_initials_of(word: str, spelling: str) -> bool:
    """Return whether the spelling has one small letter for each Han character of the word, as `fp` has for 发票."""
    is_lower_case = spelling.isascii() and spelling.isalpha() and spelling.islower()
    return is_lower_case and len(spelling) == len(word) == len(_HAN_CHARACTER.findall(word))


def _is_clearly_annotated(line: str, headword: str) -> bool:
    """Return whether a line has annotations beyond doubt, even in a list of plain words.

    `发票 3 n` has. `iPhone 15` and `华为 mate` may each be one term.
    """
    if _JOINED_ANNOTATIONS.fullmatch(line):  # it may be a unit, as in 千克/m
        return False
    if "\t" in line and not headword.isascii():
        return len(_HAN_CHARACTER.findall(line)) == len(_HAN_CHARACTER.findall(headword))
    before, _, after = line.partition(headword)
    if before.strip('"'):
        return "'" in before
    fields = re.findall(r'[^\s,，;"]+', after)
    if len(fields) == 1 and after.startswith(" "):
        return not headword[-1].isascii() and bool(
            _NUMBER.fullmatch(fields[0]) or _POS_TAG.fullmatch(fields[0]) or not fields[0].isalpha()
        )
    if _HAN_CHARACTER.search(after):
        return False
    return len(fields) <= 2 or not _BETWEEN_CELLS.search(after)
