"""A small table of a shop's complaints, and ways to save and read it."""

import csv

import openpyxl

from zhtk.io.batch import ReadOptions
from zhtk.io.reader import Reader
from zhtk.runtime.notes import note_handler

TEXTS = [
    "快递一周了还没有送到",
    "鞋子穿了两天就开胶",
    "退款申请一直没人管",
    "包裹被放在了别的小区",
    "杯子收到就有裂纹",
    "退货以后钱没有到账",
    "物流信息三天没更新",
    "衣服洗一次就掉色",
    "多扣的运费怎么退回",
    "派送员不肯送上楼",
    "耳机左边没有声音",
    "优惠券的差价能退吗",
]
LABELS = ["物流", "质量", "退款"] * 4
REPLIES = [f"已转{label}专员跟进，第{number}天办完" for number, label in enumerate(LABELS)]


def save_csv(path, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def save_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def read_with_notes(path, **options):
    notes = []
    with note_handler(notes.append):
        records = [record for batch in Reader([path], ReadOptions(**options)) for record in batch.records]
    return records, notes
