# Completion of zhtk for bash. Made by 'zhtk completion bash'; do not edit.
_zhtk() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} words= files= line
    [[ $word == = ]] && word=
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}
    if (( COMP_CWORD == 1 )); then
        words='seg stop desym norm lower nonum stem lemma spell unglue rare hash parse vectorize run convert split dedup stats show lexicon train predict eval info models grid report completion --help --version'
    else
        case ${COMP_WORDS[1]}:$before in
            seg:--mode) words='accurate search full char space' ;;
            seg:--engine) words='rjieba jieba' ;;
            seg:--lexicon) words='general tax english arabic' files=1 ;;
            seg:-o|seg:--output) words='' files=1 ;;
            seg:--to) words='jsonl csv tsv xlsx fasttext' ;;
            seg:-j|seg:--jobs|seg:--text-field|seg:--label-field|seg:--encoding|seg:--sheet) words='' ;;
            seg:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            seg:--header) words='yes no' ;;
            seg:--on-error) words='stop skip' ;;
            seg:*) if [[ $word == -* ]]; then words='--mode --engine --lexicon --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            stop:--lexicon) words='general tax english arabic' files=1 ;;
            stop:--keep|stop:-j|stop:--jobs|stop:--text-field|stop:--label-field|stop:--encoding|stop:--sheet) words='' ;;
            stop:-o|stop:--output) words='' files=1 ;;
            stop:--to) words='jsonl csv tsv xlsx fasttext' ;;
            stop:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            stop:--header) words='yes no' ;;
            stop:--on-error) words='stop skip' ;;
            stop:*) if [[ $word == -* ]]; then words='--lexicon --keep --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            desym:--keep|desym:-j|desym:--jobs|desym:--text-field|desym:--label-field|desym:--encoding|desym:--sheet) words='' ;;
            desym:-o|desym:--output) words='' files=1 ;;
            desym:--to) words='jsonl csv tsv xlsx fasttext' ;;
            desym:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            desym:--header) words='yes no' ;;
            desym:--on-error) words='stop skip' ;;
            desym:*) if [[ $word == -* ]]; then words='--keep --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            norm:-o|norm:--output) words='' files=1 ;;
            norm:--to) words='jsonl csv tsv xlsx fasttext' ;;
            norm:-j|norm:--jobs|norm:--text-field|norm:--label-field|norm:--encoding|norm:--sheet) words='' ;;
            norm:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            norm:--header) words='yes no' ;;
            norm:--on-error) words='stop skip' ;;
            norm:*) if [[ $word == -* ]]; then words='--simplify --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            lower:-o|lower:--output) words='' files=1 ;;
            lower:--to) words='jsonl csv tsv xlsx fasttext' ;;
            lower:-j|lower:--jobs|lower:--text-field|lower:--label-field|lower:--encoding|lower:--sheet) words='' ;;
            lower:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            lower:--header) words='yes no' ;;
            lower:--on-error) words='stop skip' ;;
            lower:*) if [[ $word == -* ]]; then words='--output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            nonum:--placeholder|nonum:-j|nonum:--jobs|nonum:--text-field|nonum:--label-field|nonum:--encoding|nonum:--sheet) words='' ;;
            nonum:-o|nonum:--output) words='' files=1 ;;
            nonum:--to) words='jsonl csv tsv xlsx fasttext' ;;
            nonum:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            nonum:--header) words='yes no' ;;
            nonum:--on-error) words='stop skip' ;;
            nonum:*) if [[ $word == -* ]]; then words='--placeholder --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            stem:--algorithm) words='snowball porter lovins iterated-lovins' ;;
            stem:--language|stem:-j|stem:--jobs|stem:--text-field|stem:--label-field|stem:--encoding|stem:--sheet) words='' ;;
            stem:-o|stem:--output) words='' files=1 ;;
            stem:--to) words='jsonl csv tsv xlsx fasttext' ;;
            stem:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            stem:--header) words='yes no' ;;
            stem:--on-error) words='stop skip' ;;
            stem:*) if [[ $word == -* ]]; then words='--algorithm --language --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            lemma:--language|lemma:-j|lemma:--jobs|lemma:--text-field|lemma:--label-field|lemma:--encoding|lemma:--sheet) words='' ;;
            lemma:-o|lemma:--output) words='' files=1 ;;
            lemma:--to) words='jsonl csv tsv xlsx fasttext' ;;
            lemma:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            lemma:--header) words='yes no' ;;
            lemma:--on-error) words='stop skip' ;;
            lemma:*) if [[ $word == -* ]]; then words='--language --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            spell:-o|spell:--output) words='' files=1 ;;
            spell:--to) words='jsonl csv tsv xlsx fasttext' ;;
            spell:-j|spell:--jobs|spell:--text-field|spell:--label-field|spell:--encoding|spell:--sheet) words='' ;;
            spell:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            spell:--header) words='yes no' ;;
            spell:--on-error) words='stop skip' ;;
            spell:*) if [[ $word == -* ]]; then words='--output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            unglue:-o|unglue:--output) words='' files=1 ;;
            unglue:--to) words='jsonl csv tsv xlsx fasttext' ;;
            unglue:-j|unglue:--jobs|unglue:--text-field|unglue:--label-field|unglue:--encoding|unglue:--sheet) words='' ;;
            unglue:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            unglue:--header) words='yes no' ;;
            unglue:--on-error) words='stop skip' ;;
            unglue:*) if [[ $word == -* ]]; then words='--output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            rare:--min-df|rare:-j|rare:--jobs|rare:--text-field|rare:--label-field|rare:--encoding|rare:--sheet) words='' ;;
            rare:-o|rare:--output) words='' files=1 ;;
            rare:--to) words='jsonl csv tsv xlsx fasttext' ;;
            rare:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            rare:--header) words='yes no' ;;
            rare:--on-error) words='stop skip' ;;
            rare:*) if [[ $word == -* ]]; then words='--min-df --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            hash:--buckets|hash:-j|hash:--jobs|hash:--text-field|hash:--label-field|hash:--encoding|hash:--sheet) words='' ;;
            hash:-o|hash:--output) words='' files=1 ;;
            hash:--to) words='jsonl csv tsv xlsx fasttext' ;;
            hash:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            hash:--header) words='yes no' ;;
            hash:--on-error) words='stop skip' ;;
            hash:*) if [[ $word == -* ]]; then words='--buckets --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            parse:-o|parse:--output) words='' files=1 ;;
            parse:--to) words='jsonl csv tsv xlsx fasttext' ;;
            parse:-j|parse:--jobs|parse:--text-field|parse:--label-field|parse:--encoding|parse:--sheet) words='' ;;
            parse:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            parse:--header) words='yes no' ;;
            parse:--on-error) words='stop skip' ;;
            parse:*) if [[ $word == -* ]]; then words='--output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            vectorize:-m|vectorize:--model|vectorize:--save-vectors|vectorize:--vectors|vectorize:-o|vectorize:--output) words='' files=1 ;;
            vectorize:--method) words='tfidf count binary hash word2vec bert' ;;
            vectorize:--word-ngrams|vectorize:--char-ngrams|vectorize:--min-df|vectorize:--features|vectorize:--buckets|vectorize:--dim|vectorize:--window|vectorize:--epochs|vectorize:--checkpoint|vectorize:--seed|vectorize:-j|vectorize:--jobs|vectorize:--text-field|vectorize:--label-field|vectorize:--encoding|vectorize:--sheet) words='' ;;
            vectorize:--weighting) words='smooth sublinear zhang panda' ;;
            vectorize:--select) words='chi2 mi' ;;
            vectorize:--algorithm) words='skip-gram cbow' ;;
            vectorize:--to) words='jsonl csv tsv xlsx fasttext npz svmlight' ;;
            vectorize:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            vectorize:--header) words='yes no' ;;
            vectorize:--on-error) words='stop skip' ;;
            vectorize:*) if [[ $word == -* ]]; then words='--model --save-vectors --method --word-ngrams --char-ngrams --weighting --min-df --select --features --buckets --vectors --algorithm --dim --window --epochs --checkpoint --seed --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            run:-o|run:--output) words='' files=1 ;;
            run:--to) words='jsonl csv tsv xlsx fasttext npz svmlight' ;;
            run:-j|run:--jobs|run:--text-field|run:--label-field|run:--encoding|run:--sheet) words='' ;;
            run:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            run:--header) words='yes no' ;;
            run:--on-error) words='stop skip' ;;
            run:*) if [[ $word == -* ]]; then words='--output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            convert:-o|convert:--output) words='' files=1 ;;
            convert:--to) words='jsonl csv tsv xlsx fasttext' ;;
            convert:--text-field|convert:--label-field|convert:--encoding|convert:--sheet) words='' ;;
            convert:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            convert:--header) words='yes no' ;;
            convert:--on-error) words='stop skip' ;;
            convert:*) if [[ $word == -* ]]; then words='--output --to --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            split:--valid|split:--test|split:--seed|split:--text-field|split:--label-field|split:--encoding|split:--sheet) words='' ;;
            split:-o|split:--output) words='' files=1 ;;
            split:--to) words='jsonl csv tsv xlsx fasttext' ;;
            split:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            split:--header) words='yes no' ;;
            split:--on-error) words='stop skip' ;;
            split:*) if [[ $word == -* ]]; then words='--valid --test --seed --output --to --json --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            dedup:--conflicts) words='keep first majority drop' ;;
            dedup:-o|dedup:--output) words='' files=1 ;;
            dedup:--to) words='jsonl csv tsv xlsx fasttext' ;;
            dedup:--text-field|dedup:--label-field|dedup:--encoding|dedup:--sheet) words='' ;;
            dedup:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            dedup:--header) words='yes no' ;;
            dedup:--on-error) words='stop skip' ;;
            dedup:*) if [[ $word == -* ]]; then words='--normalised --conflicts --output --to --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            stats:--top|stats:-j|stats:--jobs|stats:--text-field|stats:--label-field|stats:--encoding|stats:--sheet) words='' ;;
            stats:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            stats:--header) words='yes no' ;;
            stats:--on-error) words='stop skip' ;;
            stats:*) if [[ $word == -* ]]; then words='--top --json --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            show:-n|show:--rows|show:--label|show:--seed|show:--text-field|show:--label-field|show:--encoding|show:--sheet) words='' ;;
            show:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            show:--header) words='yes no' ;;
            show:--on-error) words='stop skip' ;;
            show:*) if [[ $word == -* ]]; then words='--rows --sample --label --wrong --seed --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            lexicon:--lexicon) words='general tax english arabic' files=1 ;;
            lexicon:--top|lexicon:-j|lexicon:--jobs|lexicon:--text-field|lexicon:--label-field|lexicon:--encoding|lexicon:--sheet) words='' ;;
            lexicon:-o|lexicon:--output) words='' files=1 ;;
            lexicon:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            lexicon:--header) words='yes no' ;;
            lexicon:--on-error) words='stop skip' ;;
            lexicon:*) if [[ $word == -* ]]; then words='--lexicon --top --output --json --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='list show suggest general tax english arabic' files=1; fi ;;
            train:-m|train:--model) words='linear fasttext lr svm nb rf tree knn sgnb dmnb vw rules ensemble textcnn textrnn textrnn-att rcnn dpcnn transformer fasttext-mlp wcam concat cnn-bilstm-att syntax-gcn capsule bert roberta ernie chinesebert' ;;
            train:--steps|train:--holdout|train:--seed|train:--text-field|train:--label-field|train:--encoding|train:--sheet) words='' ;;
            train:--set) words='C= alpha= balance= batch= blocks= branches= cell= char_ngrams= checkpoint= degree= dim= dropout= embedding_lr= embeddings= engine= epochs= file= filters= gamma= generation= hidden= k= kernel= kernels= layers= longest= loss= lr= max_depth= max_length= members= method= min_df= min_leaf= min_rows= nb= ngrams= patience= percentile= precision= rounds= rule_precision= rules_first= shuffle= token_dropout= tolerance= transformer= trees= variant= weighting= word_ngrams=' ;;
            train:--valid|train:-o|train:--output) words='' files=1 ;;
            train:--device) words='auto cpu cuda mps' ;;
            train:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            train:--header) words='yes no' ;;
            train:--on-error) words='stop skip' ;;
            train:*) if [[ $word == -* ]]; then words='--model --steps --set --valid --holdout --seed --device --resume --output --json --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            predict:-m|predict:--model|predict:-o|predict:--output) words='' files=1 ;;
            predict:--device) words='auto cpu cuda mps' ;;
            predict:--text|predict:--top|predict:--threshold|predict:-j|predict:--jobs|predict:--text-field|predict:--label-field|predict:--encoding|predict:--sheet) words='' ;;
            predict:--to) words='jsonl csv tsv xlsx fasttext' ;;
            predict:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            predict:--header) words='yes no' ;;
            predict:--on-error) words='stop skip' ;;
            predict:*) if [[ $word == -* ]]; then words='--model --device --text --top --threshold --output --to --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            eval:-m|eval:--model|eval:--errors) words='' files=1 ;;
            eval:--device) words='auto cpu cuda mps' ;;
            eval:-j|eval:--jobs|eval:--text-field|eval:--label-field|eval:--encoding|eval:--sheet) words='' ;;
            eval:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            eval:--header) words='yes no' ;;
            eval:--on-error) words='stop skip' ;;
            eval:*) if [[ $word == -* ]]; then words='--model --device --errors --json --jobs --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            info:-m|info:--model) words='' files=1 ;;
            info:*) if [[ $word == -* ]]; then words='--model --json --help'; else words='' files=1; fi ;;
            models:*) if [[ $word == -* ]]; then words='--json --help'; else words='linear fasttext lr svm nb rf tree knn sgnb dmnb vw rules ensemble textcnn textrnn textrnn-att rcnn dpcnn transformer fasttext-mlp wcam concat cnn-bilstm-att syntax-gcn capsule bert roberta ernie chinesebert'; fi ;;
            grid:--vary|grid:--steps|grid:--folds|grid:--seeds|grid:-j|grid:--jobs|grid:--scheduler|grid:--seed|grid:--text-field|grid:--label-field|grid:--encoding|grid:--sheet) words='' ;;
            grid:--preset) words='zhang fearn' ;;
            grid:--lexicon) words='general tax english arabic' files=1 ;;
            grid:-m|grid:--model) words='linear fasttext lr svm nb rf tree knn sgnb dmnb vw rules ensemble textcnn textrnn textrnn-att rcnn dpcnn transformer fasttext-mlp wcam concat cnn-bilstm-att syntax-gcn capsule bert roberta ernie chinesebert' ;;
            grid:--set) words='C= alpha= balance= batch= blocks= branches= cell= char_ngrams= checkpoint= degree= dim= dropout= embedding_lr= embeddings= engine= epochs= file= filters= gamma= generation= hidden= k= kernel= kernels= layers= longest= loss= lr= max_depth= max_length= members= method= min_df= min_leaf= min_rows= nb= ngrams= patience= percentile= precision= rounds= rule_precision= rules_first= shuffle= token_dropout= tolerance= transformer= trees= variant= weighting= word_ngrams=' ;;
            grid:--valid|grid:--test|grid:--report|grid:--save-best|grid:-o|grid:--output) words='' files=1 ;;
            grid:--device) words='auto cpu cuda mps' ;;
            grid:--from) words='jsonl json csv tsv xlsx xls fasttext lines parquet' ;;
            grid:--header) words='yes no' ;;
            grid:--on-error) words='stop skip' ;;
            grid:*) if [[ $word == -* ]]; then words='--vary --steps --preset --lexicon --model --set --folds --seeds --valid --test --report --save-best --output --fresh --jobs --scheduler --device --seed --json --text-field --label-field --from --encoding --sheet --header --on-error --help'; else words='' files=1; fi ;;
            report:-o|report:--output) words='' files=1 ;;
            report:--to) words='table json markdown latex csv html' ;;
            report:*) if [[ $word == -* ]]; then words='--output --to --json --help'; else words='' files=1; fi ;;
            completion:*) if [[ $word == -* ]]; then words='--help'; else words='bash zsh fish'; fi ;;
        esac
    fi
    COMPREPLY=()
    while IFS= read -r line; do COMPREPLY+=("$line"); done < <(
        compgen -W "$words" -- "$word"
        [[ $files ]] && compgen -f -- "$word"
    )
    [[ $files ]] && compopt -o filenames 2>/dev/null
    [[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -F _zhtk zhtk
