"""What `mask` finds in made-up identifiers, what it removes from real texts, and what they cost a model.

With --hits it also prints what it removed from the real texts, for a person to read.
"""

import gzip
import json
import sys
from collections import Counter

from harness import DATA, header, row

import zhtk
from zhtk.text.masking.identifiers import PLACEHOLDERS, find_identifiers, masked

# Model-written, with made-up numbers, after the patterns were settled: write new ones before tuning on these.
# The part between ⟦ and ⟧ must go, and the rest must stay.
IDENTIFIERS = """
麻烦师傅到了打⟦17628350941⟧ | 我妈的号⟦150 3849 2716⟧ | 旧号⟦131-6058-7742⟧已注销 | 机主⟦19105837264⟧万某
（⟦18273645091⟧） | 联系:⟦+86 182-7364-5091⟧ | ⟦86-18273645091⟧ | 可加⟦182　7364　5091⟧ | ⟦182/7364/5091⟧
尾号不对，是⟦1827 3645 091⟧ | ⟦182 - 7364 - 5091⟧ | Tel.⟦18273645091⟧ | 2、⟦18273645091⟧ | ⟦182o7364509⟧
⟦幺八二七三六四五零九幺⟧ | 拨⟦一八二-七三六四-五〇九一⟧ | ⟦182七三六四5091⟧ | ⟦幺八两七三六四五洞九幺⟧
村委会⟦0746-8321957⟧ | 值班室⟦（023）6384 1952⟧ | ⟦0512.6738.4195⟧ | 固话：⟦63841952⟧ | 请打⟦63841952⟧
⟦0086-23-63841952⟧ | 传真⟦023－63841952⟧ | 電話：⟦2867 3519⟧ | ⟦(+852) 5738 1946⟧ | ⟦0928-374-651⟧
⟦(07)731-8426⟧ | ⟦+886 (0)2 2738 4195⟧ | ⟦+60 12-738 4195⟧ | ⟦+49 30 73841952⟧ | ⟦(646) 555-0183⟧
业主⟦51010719750623481X⟧ | 身份证号码是⟦510107 19750623 4816⟧ | ⟦510107-1975-0623-4816⟧ | 身份证⟦510107750623481⟧
身份证号⟦5101071975062348⟧ | 香港身份證⟦R738419(2)⟧ | 統一編號⟦B173841952⟧ | 护照：⟦E73841952⟧
驾照⟦510107197506234816⟧
打到⟦6214 8302 7384 1952⟧ | ⟦6230580000173841952⟧这张卡 | 信用卡⟦4012-8888-8888-1881⟧ | 银行账号⟦7384195200001826⟧
⟦6212 2617 0200 7384195⟧ | 社保卡号⟦A73841952⟧ | 存折⟦605738419520018264⟧
⟦he.xiaoyu@mail.example.edu.cn⟧ | 邮件发⟦18273645091@example.com⟧吧 | ⟦hxy-1975＠example．com⟧ | ⟦hxy[at]example.cn⟧
⟦hxy at example dot com⟧ | 邮箱：⟦何小雨@example.cn⟧
https://pan.example.com/⟦s/1kQ7x?pwd=8f2a⟧ | v.example.com/⟦iR8kQ7x/⟧ | 戳u.example.cn/⟦8kQ7⟧退订回T
suo.im/⟦5kQ7x⟧
HTTP://EXAMPLE.COM/⟦HXY⟧ | example.fr/⟦hxy⟧ | www.example.com?⟦tel=18273645091⟧ | https://⟦hxy1975⟧.gitee.io
我微信是⟦hxy_1975⟧ | 微信：⟦xiaoyu738⟧ | 薇信⟦hxy1975⟧ | QQ：⟦738419526⟧ | 企鹅号⟦738419526⟧ | ⟦@HeXiaoyu⟧ 在吗
//⟦@雨天不打伞⟧:同问 | 谢谢⟦@刘洋⟧！ | ⟦@何小雨⟧ 请回复 | ⟦@雨天不打伞⟧ 请回复
⟦渝B8K372⟧违停 | 车牌是⟦浙A·F73841⟧ | ⟦苏E 7384L⟧ | ⟦黑A73841⟧ | 那辆⟦贵A7K384⟧ | ⟦鲁Q7384挂⟧
"""
OTHER_TEXTS = """
投资总额16500000000元 | 补贴了1827.36元 | ￥18,273,645.09 | 罚款单号5101071827364509 | 订单编号：738419520018264
电子发票号24512000000073841952 | 圆通YT7384195200182 | 统一社会信用代码91510107MA6C73841X | 合同编号2024-0623-4816
1975-06-23 10点 | 2019-2023 1500人 | 从1995到2005 | 0623-0630放假 | 打12315投诉 | 热线4008 123 123 | 800-820-5555
手机掉了3000元 | 手机串号867384195200182 | 电话打了20240623一整天 | 账号2024年6月注销 | 身份证2035.06.23到期
身高182 体重73 年龄45 | 尺码165 170 175 180 | 血压135 85 心率72 | 纬度30.18273645091 | 比分13-12 15-13 11-9
学号201807364509 | 邮编610041 | 五六七八月 | 七七八八加起来三四五百 | 新G5400处理器 | 苏C级资质300家 | 宁W10000户
Vue.js/React | 详见a.docx/b.pdf | 10km/h | www.example.gov.cn打不开 | QQ音乐2024年费 | 微信是Android14
@小二退款没到 急 | @高铁票退不了 | @李子坏了 退款 | 满100@8折 | @APP闪退
"""


def cases(block: str) -> list[str]:
    return [case for line in block.strip().split("\n") for case in line.split(" | ")]


def rows_of(name: str, part: str = "*") -> list[dict]:
    rows = []
    for path in sorted((DATA / name).glob(f"{part}.jsonl.gz")):
        with gzip.open(path) as file:
            rows += map(json.loads, file)
    return rows


def is_masked_exactly(case: str) -> bool:
    before, _, rest = case.partition("⟦")
    identifier, _, after = rest.partition("⟧")
    result = masked(before + identifier + after)
    return any(result == before + placeholder + after for placeholder in PLACEHOLDERS.values())


def made_up_forms() -> None:
    missed = [case for case in cases(IDENTIFIERS) if not is_masked_exactly(case)]
    changed = [case for case in cases(OTHER_TEXTS) if masked(case) != case]
    header("made-up texts", "number", "wrong", "which")
    row("identifiers", len(cases(IDENTIFIERS)), len(missed), "; ".join(missed))
    row("look-alikes", len(cases(OTHER_TEXTS)), len(changed), "; ".join(changed))


def real_texts() -> None:
    header("set", "rows", "rows changed", "placeholders")
    names = "tax smp2017 kuake_qic cic nlpcc_car waimai chnsenticorp car_tags city_messages csldcp thucnews tnews"
    for name in [*names.split(), "cnews_long", "amazon_apps"]:
        texts = [record["text"] for record in rows_of(name)]
        hits = [(text, found) for text in texts for found in find_identifiers(text)]
        kinds = Counter(found.type_name for _, found in hits)
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        row(name, f"{len(texts):,}", sum(masked(text) != text for text in texts), counts)
        if "--hits" in sys.argv:
            for text, (start, end, kind) in hits:
                print(name, kind, f"{text[:start][-10:]}⟦{text[start:end]}⟧{text[end:][:6]}", file=sys.stderr)


def phone_number_after_each_text() -> None:
    """Compare a model that sees a placeholder for the number with one that sees nothing."""
    header("accuracy with a phone number after each text", "`mask`", "`mask --remove`")
    for name in "smp2017", "cic", "nlpcc_car":
        train, test = rows_of(name, "train")[:2000], rows_of(name, "test")[:2000]
        scores = []
        for step in "mask", "mask --remove":
            model = zhtk.train(train, steps=f"norm | {step} | lower | seg", holdout=0)
            answers = model.predict([record["text"] + "，13577204418" for record in test])
            right = sum(answer["pred"] == record["label"] for answer, record in zip(answers, test, strict=True))
            scores.append(f"{100 * right / len(test):.1f}")
        row(name, *scores)


made_up_forms()
real_texts()
phone_number_after_each_text()
