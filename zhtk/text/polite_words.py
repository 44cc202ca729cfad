"""Lists the words with which people open and close a message. The lists are model-written.

They hold short parts, and not whole sentences, so that they also cover wordings that nobody listed. `greetings.py` says
how they are used. Each model keeps its own copy, so a change here does not affect saved models.
"""

import re
from itertools import product


def _phrases(*parts: str) -> list[str]:
    """Return every phrase that takes one word from each part. So "早上 晚上" and "好" give 早上好 and 晚上好."""
    return ["".join(words) for words in product(*map(str.split, parts))]


_YOU = "你 您 你们 您们 大家 各位"
_ASK = "问 请问 咨询 请教 打听 询问"
_BRIEFLY = "一下 一声 一句 个问题 一个问题 几个问题 个事 件事 一件事 点事"

# These are polite wherever they stand.
POLITE = [
    # Greetings
    *_phrases(f"{_YOU} 早上 上午 中午 下午 晚上 新年 过年 周末 老师 领导 老板 客服 们", "好"),
    *_phrases("哈喽 哈啰 哈罗 嗨喽 早安 午安 尊敬的 亲爱的 hello"),
    # Asking for attention
    *_phrases(
        "不好意思 劳驾 劳烦 烦请 恳请 敬请 冒昧 叨扰 请问 想请教 想咨询 想问 想问问 想打听 想了解 想知道 问问 借问"
    ),
    *_phrases(_ASK, _BRIEFLY),
    *_phrases("问下 咨询下 请教下 打听下"),
    *_phrases("敢问 求助 抱歉 感谢 蟹蟹 唔该 么么哒 回头见 一生平安 为盼 劳您"),
    *_phrases("麻烦 打扰 打搅 拜托 辛苦 有劳 感谢 请教", _YOU),
    *_phrases("打扰 打搅 麻烦 了解", "一下"),
    *_phrases("麻烦", "问 帮我 帮忙 咨询"),
    # Thanks and farewells
    *_phrases("谢谢 多谢 谢啦 谢了 谢过 跪谢 拜谢 致谢 不胜感激 感激不尽 拜托 在线等 盼复 此致 拜拜 thanks thx 3q"),
    *_phrases("非常 十分 万分 特别 衷心 不胜 太 先", "感谢 感激"),
    *_phrases("麻烦 打扰 打搅 辛苦 有劳 费心 感谢", "了 啦"),
    "thank you",
]

# These are polite in a clause that holds only listed words. Elsewhere they may be the subject, as in 咨询电话.
POLITE_IN_OWN_CLAUSE = [
    # Greetings
    *_phrases("喂 嗨 嘿 早 晚安 亲 亲亲 在吗 在么 在嘛 在不 在不在 在线 有人 有空 方便吗 hi hey dear"),
    *_phrases("听 看", "得到 得见 得清 到 见 清"),
    *_phrases("新年 节日 周末 春节", "快乐 愉快"),
    # Asking for attention
    *_phrases("请 问 咨询 请教 打听 询问 了解 麻烦 打扰 打搅 对不起 对不住 耽误 占用 帮忙 帮帮 帮个忙 求 反映 挂了"),
    *_phrases("是这样 这样的 那个 疑问 提问 sorry please pls"),
    "excuse me",
    # Thanks and farewells
    *_phrases("谢 感激 感恩 辛苦 有劳 费心 受累 再见 再会 回见 祝 祝好 顺祝 敬礼 bye goodbye tks"),
    *_phrases("指教 赐教 指点 解答 解惑 答复 告知 期待 盼 望 静候"),
]

_THANKS = tuple(word for word in POLITE + POLITE_IN_OWN_CLAUSE if re.search("谢|感激|感恩|辛苦|thank|thx", word))
_APOLOGIES = ("不好意思", "抱歉", "对不起", "对不住", "sorry")
# For each word that says thanks or sorry, all the words that do. A model learns their meaning together.
SYNONYMS = {word: synonyms for synonyms in (_THANKS, _APOLOGIES) for word in synonyms}

# These are never polite alone. They only fill the gaps between polite words.
FILLERS = [
    # People
    *_phrases(_YOU),
    *_phrases("我 我们 本人 咱 俺 这边 这里 那边 老师 师傅 老板 领导 同志 先生 女士 小姐 小姐姐 小哥 小哥哥 美女 帅哥"),
    *_phrases("客服 工作人员 医生 大夫 专家 律师 经理 主任 掌柜 店家 朋友 朋友们 同学 兄弟 哥 姐 大哥 大姐 宝 宝子"),
    *_phrases("大神 大佬 高手 前辈 好心人 网友 小白 新人 新手 小助手 诸位 哪位 们 there all everyone"),
    *_phrases("宝贝 姐妹 兄弟们 小弟 小妹 大侠 好人 卖家 商家 店主"),
    # Asking
    *_phrases("想 想要 要 需要 有 有没有 能 能否 能不能 可以 可否 希望 还 还有 再 来 就 就是 是 在 跟 向 和 给 为 对"),
    *_phrases("帮 帮我 帮助 看 看看 瞧瞧 说 讲 知道 确认 个 一个 几个 件 点 一点 些 这些 这 这个 那 这样 这么 如下"),
    *_phrases("问题 事 事儿 事情 情况 时间 分钟 几 两 一会 一会儿 一声 一句 第一次 初次 现在 顺便 晚 百忙之中"),
    *_phrases("小 有点 啥 告诉 告诉我 查 查下 查查 方便 目前 今天 刚才 另外 然后 还是 再问 贵 忙 百忙"),
    # Thanking and wishing
    *_phrases("好吧 好哒 好滴 好嘞 没事 没关系 以上 真 真是 都 让 合作 重视 关注 处理 付出 美好 一天 每天"),
    *_phrases("非常 十分 万分 特别 衷心 真心 真的 实在 太 很 挺 多 多多 先 提前 在此 再次 不胜 不尽 添 的 得 您的"),
    *_phrases("回复 回答 回音 佳音 耐心 支持 配合 理解 关照 尽快 及时 早日 抽空 急 着急 等 等待 好的 好了 行 没别的"),
    *_phrases("工作 生活 身体 生意 一切 万事 天天 顺利 愉快 健康 兴隆 如意 开心 平安 快乐 ok"),
    "very much",
    "so much",
    "a lot",
    "in advance",
]

# These are fillers too. They also belong to a polite word that they follow, as in 你好呀 or 想问一下.
ENDINGS = _phrases(
    "啊 呀 哈 啦 了 哦 噢 喔 哟 呦 呐 呗 哒 晒 呢 吧 吗 嘛 哇 咯 喽 嗯 呃 额 哎 唉 诶 欸 下 一下 一下下 一下子"
)

# These hold or overlap a listed word, but are not polite. Listing them keeps 申请问题 from being read as 请问.
LOOK_ALIKES = [
    *_phrases("申请 邀请 聘请 宴请 访问 顾问 学问 慰问 理想 思想 联想 梦想 迷你 代谢 凋谢 花谢 摩拜 礼拜"),
    *_phrases("你好像 对你好 为你好 哈尔滨 哈密 哈佛 哈哈 额度 额外 了解到 求助电话 感谢信 晒单 晒图 晒伤"),
    *_phrases("太 很 挺 真 好 特别 非常 十分 有点 比较 多", "麻烦"),
    *_phrases("下", "载 单 周 午 个 月 星期 次 一 雨 雪 班 课 车 架 降 跌 面 边 方 巴 腹 身 肢 体 线 级 属 发 水 列"),
]
