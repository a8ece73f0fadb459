"""English lemmas and stop words."""

import re

from simplemma import lemmatize

# Function words only. Longer lists include content words such as "interest", "bill" and "system".
_STOP_WORDS = """
a about above across after afterwards again against ago all almost alone along already also although always am among
amongst an and another any anybody anyhow anyone anything anyway anywhere are around as at away back be because become
been before behind being below beside besides between beyond both but by can cannot come could did do does doing done
down during e.g. each eight either else elsewhere enough especially etc even ever every everybody everyone everything
everywhere except far few first five for four from further get give go gone had has have having he hence her here
hereafter hereby herein heretofore hers herself herewith him himself his how however i i.e. if in indeed instead into is
it its itself just last least less let like made make many may maybe me meanwhile might more moreover most mostly mr mrs
ms much must my myself namely neither never nevertheless next nine no nobody none nor not nothing now nowhere of off
often oh on once one only onto or other others otherwise ought our ours ourselves out over own per perhaps put quite
rather really s same say seem seven several shall she should since six so some somebody somehow someone something
sometimes somewhere soon still such take ten than that the their theirs them themselves then thence there thereafter
thereby therefore therein thereof thereon thereto thereupon these they thing this those though three through throughout
thus to together too toward towards two under unless until unto up upon us very via was we well were what whatever when
whence whenever where whereas whereby wherein wherever whether which while whilst who whoever whom whose why will with
within without would yes yet you your yours yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# Contractions whose apostrophe is missing, or has become a space.
_CONTRACTION_FRAGMENTS = """
ain aint aren arent cant couldn couldnt d didn didnt doesn doesnt dont hadn hadnt hasn hasnt havent im isn isnt ive ll m
mustn needn re shouldn shouldnt t thats theres theyre theyve ve wasn wasnt weren werent weve whats wont wouldn wouldnt
youll youre youve
"""
CONTRACTION_FRAGMENTS = frozenset(_CONTRACTION_FRAGMENTS.split())

# simplemma maps these to words of another meaning, such as "goods" to "good" and "weed" to "wee".
_UNINFLECTED_WORDS = """
aids armed arms customs data divers erasure goods greed laden media meeting outlay painting pending people reed rugged
savings span spade stranger underlying united wales weed wicked
"""
_UNINFLECTED = frozenset(_UNINFLECTED_WORDS.split())
# The only lemmatised words of up to 3 letters. Most others are acronyms: simplemma maps "AI" to "be".
_SHORT_INFLECTIONS = frozenset(
    {"ads", "ate", "dug", "fed", "got", "hid", "led", "lit", "men", "met", "ran", "sat", "saw"}
)
# simplemma returns these obsolete spellings, which have one extra final letter.
_OBSOLETE_LEMMAS = """
annexe assaile cancell deposite develope dispell fixe growe guarde longe masse mixe playe preferr proclaime smoothe
springe swinge thanke thinke travell unfolde
"""
_MODERN_LEMMAS = {word: word[:-1] for word in _OBSOLETE_LEMMAS.split()} | {
    "determin": "determine",
    "exemplifie": "exemplify",
    "housewive": "housewife",
    "sweare": "swear",
    "wive": "wife",
}
# Nouns that must not get a verb's lemma, such as "parking" and "training".
_ING_NOUNS = """
accounting advertising aging banking bearing bedding betting billing boarding boating booking bowling boxing
branding briefing broadcasting building bullying cabling camping casing casting catering ceiling cladding cleaning
climbing clothing coaching coating coding computing consulting cooking cooling counseling counselling crossing curling
cycling dating dining diving drawing dressing drilling driving dwelling earning engineering evening farming fasting
feeling fencing filing filling financing finding fishing fitting flooding flooring footing framing funding gambling
gaming gardening gathering grading grazing handling heading hearing heating hiking holding hosting housing hunting
icing imaging landing landscaping learning leasing lending licensing lighting lining listing lodging logging mailing
manufacturing marketing mining modeling modelling monitoring morning networking nursing offering opening outing
outsourcing packaging packing padding parenting parking piping planning plumbing policing polling posting pricing
printing processing programming publishing racing railing ranking rating reading reasoning recording recycling
roofing rowing ruling sailing sampling schooling screening seasoning seating setting sewing shipping shooting
shopping siding skating skiing smoking spelling spending staffing stocking streaming stuffing surfing swimming teaching
testing timing topping trading trafficking training trucking tutoring typing understanding voting warming warning
wedding welding wiring wrestling writing zoning
"""
# simplemma maps these to unrelated or non-existent words.
_WRONG_LEMMAS = "bare bored capita maria sequester tangier tanner tired unbroken unseen unwritten"
_CORRECTIONS = {word: word for word in f"{_ING_NOUNS} {_WRONG_LEMMAS}".split()} | {"worse": "bad"}
_CORRECTIONS |= {f"{word}s": word for word in _ING_NOUNS.split()}
ACRONYMS = frozenset({"IT", "US", "WHO"})  # in lower case they are stop words
_CONTRACTIONS = frozenset({"s", "d", "ll", "m", "re", "ve"})
# From revision 3, these keep their form too: each is a word in its own right, or is the form of two words.
_DISTINCT_WORDS = """
acting annals auspices baking bathing blessing blogging bombing brethren bridging brewing commons
crowdfunding dancing dealing dredging drinking editing fighting founding fracking glasses greeting grinding
killing knitting leaves lobbying mapping mars matting ment mentoring messrs morals moulding odds
pence premises proceeding proceeds racking ranching recruiting refining rendering riding routing saving
scaffolding scheduling sentencing sept serving shelving singing spirits sporting surrounding tactics tasting
texting thanksgiving trimming upbringing waterboarding weaving whaling winning worse yearning
"""
_DISTINCT = frozenset(_DISTINCT_WORDS.split()) | CONTRACTION_FRAGMENTS
# Comparatives can be agent nouns or verbs ("cleaner", "lower"), and the other suffixes derive new words.
_DERIVED_SUFFIXES = ("er", "est", "ly", "al", "hood", "nth", "ieth")
_NEGATED_PARTICIPLE = re.compile(r"un(?!der).*(?:ed|id|ld|ing|ne)")


def strip_clitic(surface: str) -> str:
    """Remove a possessive or a contracted verb, such as 's or 'll."""
    stem, apostrophe, suffix = surface.rpartition("'")
    return stem if apostrophe and suffix in _CONTRACTIONS else surface


def get_lemma(surface: str, revision: int) -> str:
    if "'" in surface:
        surface = "not" if surface.endswith("n't") else strip_clitic(surface)
    if revision > 2:
        if surface in _DISTINCT or surface.endswith(_DERIVED_SUFFIXES) or _NEGATED_PARTICIPLE.fullmatch(surface):
            return surface
        if surface.endswith("ings") and surface[:-1] in _DISTINCT and surface not in _UNINFLECTED:
            return surface[:-1]
    if revision > 1 and surface in _CORRECTIONS:
        return _CORRECTIONS[surface]
    is_short = len(surface) <= 3 and surface not in _SHORT_INFLECTIONS
    if is_short or surface in _UNINFLECTED or surface in STOP_WORDS or not surface.isalpha():
        return surface
    lemma = lemmatize(surface, "en").lower()
    if lemma == surface and surface.endswith("ans"):  # simplemma lists "Americans" only capitalised
        lemma = lemmatize(surface.capitalize(), "en").lower()
    return _MODERN_LEMMAS.get(lemma, lemma)
