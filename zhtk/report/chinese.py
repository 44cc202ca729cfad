"""The reports' wording in Chinese."""

CHINESE = {
    "* differs from the kind's baseline for real. Bold cannot be told from the best.": (
        "* 表示与该模型的基线确有差异。粗体表示与最佳结果无法区分。"
    ),
    "Lines are 95% intervals, each for one comparison. Filled points are real after Holm's correction.": (
        "线段是单次比较的 95% 区间。实心点表示经 Holm 校正后差异显著。"
    ),
    "points of macro-F1": "宏平均 F1（百分点）",
    "seconds": "秒",
    "Macro-F1": "宏平均 F1",
    "Macro-F1 by recipe and model": "各预处理流程与模型的宏平均 F1",
    "Change from the baseline": "相对基线的变化",
    "Score against time": "得分与耗时",
    "Brackets hold the change from the kind's baseline, and * marks a real one.": (
        "括号内是相对该模型基线的变化，* 表示差异显著。"
    ),
    "These rows hold no predictions, so no difference is tested. zhtk grid tests them.": (
        "这些结果不含逐行预测，因此未做显著性检验。zhtk grid 会做检验。"
    ),
    "Percentages are of the kind's baseline. Training and prediction are for one fold; steps for all rows.": (
        "百分数是相对该模型基线的比例。训练和预测按一折计，预处理按全部数据计。"
    ),
    "Points of macro-F1, over the pairs of cells that differ in that alone.": (
        "单位为宏平均 F1 的百分点，取自仅此一项不同的成对实验。"
    ),
    "The row's model against the column's, on each recipe that both had. A tie is no real difference.": (
        "本行模型对本列模型，在二者共有的每个流程上比较。“平”表示没有显著差异。"
    ),
    "Use {cell}. It scored highest: macro-F1 {score}.": ("建议使用 {cell}。它的得分最高：宏平均 F1 为 {score}。"),
    "Data: {data}, {training_rows:,} rows in {class_count:,} classes.": (
        "数据：{data}，共 {training_rows:,} 行，{class_count:,} 个类别。"
    ),
    "{kinds}: then {step}.": "{kinds}：之后再做 {step}。",
    "* marks a real change from the kind's baseline (Holm's p < .05). ≈ cannot be told from the best.": (
        "* 表示相对该模型基线的变化显著（Holm 校正后 p < .05）。≈ 表示与最佳结果无法区分。"
    ),
    "95% interval": "95% 区间",
    "change": "变化",
    "Accuracy": "准确率",
    "test F1": "测试集 F1",
    "Scores": "得分",
    "Costs": "开销",
    "The effect of each step and setting": "各步骤与参数的作用",
    "Against every other model, on each recipe that both had. A tie is no real difference.": (
        "与其他每个模型比较，取二者共有的每个流程。“平”表示没有显著差异。"
    ),
    "Win-tie-loss": "胜-平-负",
    "Failed cells": "失败的实验",
    "no steps": "无预处理",
    "{model} with {steps}": "{model} 配合 {steps}",
    "Other cells that these rows cannot tell from it: {count}.": ("在这些数据上与它无法区分的其他实验：{count} 个。"),
    "Changes from a baseline: {gains} really better, {losses} really worse, {noise} within noise.": (
        "相对基线的变化：{gains} 个显著更好，{losses} 个显著更差，{noise} 个在随机波动之内。"
    ),
    "Scored in {folds} folds.": "采用 {folds} 折交叉验证。",
    "Scored on {rows:,} other rows.": "在另外 {rows:,} 行上评分。",
    "Model: {name}.": "模型：{name}。",
    "Recipe: {name}.": "流程：{name}。",
    "Without seg, a word is one character.": "不做 seg 时，每个字算一个词。",
    "best": "最佳",
    "An interval is for one comparison, so it may exclude 0 where there is no *.": (
        "区间只针对单次比较，因此没有 * 的区间也可能不含 0。"
    ),
    "model": "模型",
    "cause": "原因",
    "On the test rows it scored {score}.": "它在测试集上的得分为 {score}。",
    "A cheaper one is {cell}: {score}, in {share:.0%} of the time.": (
        "其中开销较小的是 {cell}：得分 {score}，耗时为最佳者的 {share:.0%}。"
    ),
    "recipe": "流程",
    "Rows scored: {rows}.": "参与评分的行数：{rows}。",
    "base": "基线",
    "± is the spread over folds and seeds.": "± 是各折与各随机种子之间的标准差。",
    "words": "词表",
    "train, s": "训练（秒）",
    "predict, s": "预测（秒）",
    "steps, s": "预处理（秒）",
    "It is really better than every other cell.": "它显著优于其他所有实验。",
    "mean": "平均",
    "least": "最小",
    "most": "最大",
    "pairs": "配对数",
    "wins": "胜",
    "ties": "平",
    "losses": "负",
    "Recommendation": "建议",
    (
        "{measure} changes by {delta:+.2f} points (95% interval {low:+.2f} to {high:+.2f}, p {p}). "
        "Rows fixed: {fixed:,}. Rows broken: {broken:,}."
    ): (
        "{measure} 变化 {delta:+.2f} 个百分点（95% 区间 {low:+.2f} 至 {high:+.2f}，p {p}）。"
        "改对 {fixed:,} 行，改错 {broken:,} 行。"
    ),
    "Macro-F1 is the mean F1 of the classes, small and large alike. Brackets hold its 95% interval.": (
        "宏平均 F1 是各类别 F1 的平均值，大类小类同等看待。括号内是它的 95% 区间。"
    ),
    "F1 of each class. That of a small class changes much by chance.": ("各类别的 F1。小类别的 F1 随机波动较大。"),
    "Precision: of the rows sent to the class, those that belong there. Recall: of its rows, those found.": (
        "精确率：分到该类的行中，确属该类的比例。召回率：该类的行中，被找出的比例。"
    ),
    "How well does the model sort these texts?": "模型分得怎么样？",
    "The new model is really better.": "新模型确实更好。",
    "The new model is really worse.": "新模型确实更差。",
    "These rows cannot tell the two models apart.": "这些数据分不出两个模型的高下。",
    "It is right on {accuracy:.1%} of {rows:,} rows.": ("在 {rows:,} 行中，它答对了 {accuracy:.1%}。"),
    "{rows:,} rows in {classes:,} classes": "{rows:,} 行，{classes:,} 个类别",
    "Model and rows": "模型与数据",
    "Routing": "自动分派",
    "Rows whose score is below the threshold go to a person.": "得分低于阈值的行转人工处理。",
    "Levels": "各层级",
    "Old": "旧",
    "New": "新",
    "Class": "类别",
    "Classes, weakest first": "各类别（由弱到强）",
    "Sent to": "被分到",
    "Examples": "例子",
    "Commonest mistakes": "最常见的错误",
    "Phone numbers and the like are masked.": "电话号码等信息已隐去。",
    "No threshold makes {wanted:.0%} of its answers right.": ("没有哪个阈值能让 {wanted:.0%} 的回答正确。"),
    "At {threshold:g}, it rejects {rejected:.1%} of {rows:,} off-topic texts, and keeps {kept:.1%} of others.": (
        "阈值为 {threshold:g} 时，{rows:,} 条无关文本中有 {rejected:.1%} 被拒绝，其余文本保留 {kept:.1%}。"
    ),
    "About {rows:,} of these rows were also training rows, so new texts will do worse.": (
        "其中约 {rows:,} 行也是训练数据，因此在新文本上的表现会差一些。"
    ),
    "Tested on": "测试数据",
    "Date": "日期",
    "Old and new": "新旧对比",
    "Classes that got worse": "变差的类别",
    "At a threshold of {threshold:g}, it routes {share:.1%} of rows, and {precision:.1%} of those rightly.": (
        "阈值为 {threshold:g} 时，它自动分派 {share:.1%} 的行，其中 {precision:.1%} 正确。"
    ),
    "Model": "模型",
    "Trained on": "训练数据",
    "Threshold": "阈值",
    "Routed": "自动分派",
    "Of those, right": "其中正确",
    "no answer": "未作答",
    "Rows": "行数",
    "Level": "层级",
    "Precision": "精确率",
    "Recall": "召回率",
    "Rows are labels and columns predictions.": "每行是真实类别，每列是预测类别。",
    "Pearson's r over the cells, each relative to its baseline.": (
        "各实验之间的皮尔逊相关系数，各项均取相对基线的值。"
    ),
    "Which recipe, which model?": "哪种流程，哪个模型？",
    "Seconds for the steps, training and prediction. The largest mark is the best.": (
        "耗时含预处理、训练和预测。最大的标记是最佳结果。"
    ),
    "These are the {shown} largest of {count:,} classes.": ("这里只列出 {count:,} 个类别中最大的 {shown} 个。"),
    "What goes with what": "各指标的相关性",
    "The best cell's confusions": "最佳实验的混淆矩阵",
    "{steps} (default)": "{steps}（默认）",
    (
        "(default) marks the recipe that train chose by itself. For a baseline with no preprocessing, "
        "give train --steps ''."
    ): "（默认）表示 train 自行选用的流程。要得到不做预处理的基线，请给 train 加上 --steps ''。",
    "… stands for the steps that these recipes share: {steps}.": "… 代表这些流程共有的步骤：{steps}。",
    "For charts, install zhtk's plot extra.": "安装 zhtk 的 plot 扩展后可显示图表。",
}
