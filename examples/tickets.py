"""Writes 工单.xlsx from the example questions, in the shape of a hotline's export. Its phone numbers are made up."""

import json
import random
from pathlib import Path

from xlsxwriter import Workbook

UPPER = {
    "发票": ["发票开具", "发票丢失"],
    "申报": ["增值税申报", "个人所得税", "企业所得税", "房产契税", "出口退税"],
    "服务": ["社保缴费", "税务登记", "系统操作"],
}
upper_of = {lower: upper for upper, classes in UPPER.items() for lower in classes}
rows = list(map(json.loads, Path(__file__).with_name("questions.jsonl").read_text(encoding="utf-8").splitlines()))
draw = random.Random(0)

with Workbook("工单.xlsx") as book:
    for month in 1, 2:
        sheet = book.add_worksheet(f"{month}月")
        sheet.write_row(0, 0, ["编号", "标题", "内容", "一级分类", "二级分类"], book.add_format({"bold": True}))
        for line, row in enumerate(rows[month - 1 :: 2], 1):
            phone = f"，电话1380000{draw.randrange(10000):04}" if draw.random() < 0.2 else ""
            levels = [upper_of[row["label"]], row["label"]] if draw.random() < 0.8 else []
            sheet.write_row(line, 0, [f"{month:02}{line:04}", row["text"][:8], row["text"] + phone, *levels])
