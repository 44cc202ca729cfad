"""Implements Lovins' stemmer of 1968, in Snowball's variant. No maintained library has it."""

import re

# Each rule has the min length of the stem, a condition on the end of the stem, and the endings to remove.
# A condition is a pattern that must match where the ending starts. For example, (?<!e) means that the stem does not
# end in e, and (?<=t)|(?<=ll) means that it ends in t or ll.
_RULES = (
    (
        2,
        "",
        """'s a ability able ableness ably aceous acies acity acy ae aic aical aically alist alities ality alize
        alness ancial ancies antaneous antiality antialness arial aric aries arily arisation arisations ariser
        aristic arizability arizable arization arizations arize arized arizer arizing aroid ata atable ate ately
        ateness ates atingly ative atively ativeness atives ativism ator ators atory e eful efully ehood eity
        eless elity ement ence enced ences encible encies encing ency ental entally entation entations ential
        entiality entialize entially entialness entials entiate entiation entist ently entness eous eously
        eousness ese ful fully fulness hood i ia ial ialist iality ialize ially ials ian ians ibility ible
        ibleness ibly ic ical icalism icalist icality icalize ically icalness icance icant ician icianry icians
        icide icism icist icists icity ics ied iedly ier iers iful ifully ihood ily inate ination iness ingness
        ional ionalism ionality ionalize ionally ionalness ionals ioned ioning ionist ious iously iousness is
        isation ished ishness ist istic istical istically istics ists iteness ities itous itousness ity ium ive
        ively iveness ivistic ivities ivity izability izational izations izement less lessly lessness lily ness
        nesses o ogen oid oidal oidally oides oidism otide ous ously ousness s' ward wise yish""",
    ),
    (
        3,
        "",
        """acious age ages aging alism alistic alistically ally ance anced ances ancing ancy ant ants arity as atic
        ation ational ationally ations ingly ions ism isms izationally ly y ying""",
    ),
    (4, "", "allically antic ent ented enting ish"),
    (5, "", "ionate"),
    (2, "(?<!e)", "ariness ature eableness ed edly elihood ely ene ened eness ening enly ery es izable"),
    (3, "(?<!e)", "ary en ization ize ized izer izers izing"),
    (3, "(?<=f)", "action ication"),
    (2, "(?<=t)|(?<=ll)", "itic"),
    (2, "(?<![oe])", "ated ating idine"),
    (2, "(?<![ae])", "inism"),
    (3, "(?<=[li])|(?<=u.e)", "arly"),
    (2, "(?<![uxs])|(?<=os)", "ide ides"),
    (2, "(?<![acem])", "ine ines"),
    (3, "(?<!^s..)", "ing ings"),
    (2, "(?<=[li])", "ars"),
    (2, "(?<!c)", "ies"),
    (3, "(?<![ln])", "ion"),
    (2, "(?<=[nr])", "one yl"),
    (2, "(?<=dr|[^t]t)", "on"),
    (2, "(?<=s)|(?<=[^o]t)", "or"),
    (2, "(?<=[lmnr])", "um"),
    (2, "(?<=c)", "us"),
    (2, "(?<![su])", "s"),
    (2, "(?<=[li])|(?<=u.e)", "ar"),
    (2, "(?<=in)", "eal ealy ear early"),
    (2, "(?<!f)", "eature"),
    (2, "(?<=[dflt])|(?<=ph|th|er|or|es)", "ite"),
    (3, "(?<!met)(?<!ryst)", "al allic als"),
    (2, "(?<=l)", "inity"),
)
# For each ending, the min length of the stem and the compiled condition.
_ENDINGS = {
    ending: (min_stem_length, re.compile(condition))
    for min_stem_length, condition, endings in _RULES
    for ending in endings.split()
}
_MAX_ENDING_LENGTH = max(map(len, _ENDINGS))
_DOUBLED_CONSONANTS = tuple(letter * 2 for letter in "bdglmnprst")

# After the ending is removed, the end of the stem is respelt. So absorpt(ion) and absorb get the same stem.
_RESPELLING_PAIRS = """
    iev:ief uct:uc umpt:um rpt:rb urs:ur istr:ister metr:meter olv:olut ul:l bex:bic dex:dic pex:pic tex:tic
    ax:ac ex:ec ix:ic lux:luc uad:uas vad:vas cid:cis lid:lis erid:eris pand:pans end:ens ond:ons lud:lus rud:rus
    her:hes mit:mis ent:ens ert:ers et:es yt:ys yz:ys"""
_RESPELLINGS = dict(pair.split(":") for pair in _RESPELLING_PAIRS.split())
# A stem that ends in one of these is an exception to the pairs above.
_NEVER_RESPELT = ("aul", "iul", "oul", "send", "pher", "ther", "ment", "net")


def lovins(word: str) -> str:
    """Return the stem of a lower-case word."""
    stem = _without_ending(word)
    if stem.endswith(_DOUBLED_CONSONANTS):
        stem = stem[:-1]
    if not stem.endswith(_NEVER_RESPELT):
        for end in stem[-4:], stem[-3:], stem[-2:]:
            if end in _RESPELLINGS:
                return stem.removesuffix(end) + _RESPELLINGS[end]
    return stem


def iterated_lovins(word: str) -> str:
    """Return the stem after stemming repeatedly, until nothing changes or two letters are left."""
    seen = set()
    while len(word) > 2 and word not in seen:
        seen.add(word)
        word = lovins(word)
    return word


def _without_ending(word: str) -> str:
    """Return the word without the longest ending that its rule allows to be removed."""
    for stem_length in range(max(len(word) - _MAX_ENDING_LENGTH, 0), len(word)):
        if word[stem_length:] in _ENDINGS:
            min_stem_length, condition = _ENDINGS[word[stem_length:]]
            if stem_length >= min_stem_length and condition.match(word, stem_length):
                return word[:stem_length]
    return word
