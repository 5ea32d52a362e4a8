"""The demo grammar's words, with the forms that it needs."""

from typing import NamedTuple


class Person(NamedTuple):
    gender: str  # m (masculine animate), i (masculine inanimate), f or n
    nominative: str
    accusative: str
    instrumental: str
    english: str


class Thing(NamedTuple):
    gender: str
    accusative: str
    english: str


class Place(NamedTuple):
    gender: str
    preposition: str
    locative: str
    english_preposition: str
    english: str


class Verb(NamedTuple):
    present: str
    past: str  # masculine; the other genders add -a and -o
    english: str
    english_present: str
    english_past: str


class Unit(NamedTuple):
    """The accusative after 1, after 2 to 4, after 5 and more, and after a decimal."""

    one: str
    few: str
    many: str
    decimal: str
    english: str


class Word(NamedTuple):
    czech: str
    english: str


def _rows(table: str) -> list[list[str]]:
    """Rows end at `;` or a line break, and `_` is a space inside a form."""
    rows = table.replace(";", "\n").strip().splitlines()
    return [[form.replace("_", " ") for form in row.split()] for row in rows]


def _words(table: str) -> list[Word]:
    return [Word(*row) for row in _rows(table)]


def _verbs(table: str) -> list[Verb]:
    return [Verb(*row) for row in _rows(table)]


PEOPLE = [
    Person(*row)
    for row in _rows("""
    m muž muže mužem man; f žena ženu ženou woman; m chlapec chlapce chlapcem boy; f dívka dívku dívkou girl
    n dítě dítě dítětem child; m pes psa psem dog; f kočka kočku kočkou cat; m lékař lékaře lékařem doctor
    m učitel učitele učitelem teacher; f matka matku matkou mother; m otec otce otcem father
    f sestra sestru sestrou sister; m bratr bratra bratrem brother; m student studenta studentem student
    m soused souseda sousedem neighbour; f babička babičku babičkou grandmother; m řidič řidiče řidičem driver
    m kuchař kuchaře kuchařem cook; f herečka herečku herečkou actress; m voják vojáka vojákem soldier
    f zpěvačka zpěvačku zpěvačkou singer; m pekař pekaře pekařem baker; f teta tetu tetou aunt
    m malíř malíře malířem painter; f královna královnu královnou queen; m král krále králem king
    m rybář rybáře rybářem fisherman; f dcera dceru dcerou daughter; m turista turistu turistou tourist
    f novinářka novinářku novinářkou journalist; m inženýr inženýra inženýrem engineer
    """)
]
THINGS = [
    Thing(*row)
    for row in _rows("""
    f knihu book; n auto car; i stůl table; f židli chair; n kolo bicycle; i klobouk hat; f tašku bag
    i dopis letter; i obraz picture; f lampu lamp; n zrcadlo mirror; i kabát coat; f košili shirt
    i deštník umbrella; f mapu map; i klíč key; n pero pen; i telefon phone; f krabici box; i nůž knife
    f láhev bottle; i míč ball; n křeslo armchair; f kytaru guitar; i koberec carpet; i talíř plate
    """)
]
PLACES = [
    Place(*row)
    for row in _rows("""
    i v parku in park; f na zahradě in garden; n v městě in town; i v lese in forest; f na ulici in street
    i v obchodě in shop; f v škole at school; n na nádraží at station; f v kuchyni in kitchen
    i na trhu at market; n na náměstí in square; i v domě in house; f v vesnici in village
    i na mostě on bridge; n v divadle at theatre; f v knihovně in library; i v hotelu at hotel
    """)
]
PERSON_ADJECTIVES = _words("""
    mladý young; starý old; malý little; vysoký tall; veselý cheerful; smutný sad; unavený tired
    chytrý clever; hladový hungry; bohatý rich; chudý poor; líný lazy; silný strong; nemocný sick
    statečný brave; cizí foreign; místní local; poctivý honest
""")
THING_ADJECTIVES = _words("""
    nový new; starý old; velký big; malý small; červený red; modrý blue; zelený green; bílý white
    černý black; žlutý yellow; drahý expensive; levný cheap; těžký heavy; krásný beautiful; moderní modern
""")
PLACE_ADJECTIVES = _words("""
    velký big; malý small; starý old; nový new; tichý quiet; prázdný empty; krásný beautiful; místní local
""")
PERSON_VERBS = _verbs("""
    vidí viděl see sees saw; slyší slyšel hear hears heard; zdraví zdravil greet greets greeted
    hledá hledal look_for looks_for looked_for; chválí chválil praise praises praised
    sleduje sledoval watch watches watched; volá volal call calls called; budí budil wake wakes woke
    navštěvuje navštěvoval visit visits visited; kreslí kreslil draw draws drew
""")
THING_VERBS = _verbs("""
    vidí viděl see sees saw; kupuje kupoval buy buys bought; prodává prodával sell sells sold
    hledá hledal look_for looks_for looked_for; nese nesl carry carries carried; drží držel hold holds held
    opravuje opravoval repair repairs repaired; potřebuje potřeboval need needs needed
    maluje maloval paint paints painted; čistí čistil clean cleans cleaned; schovává schovával hide hides hid
""")
LONE_VERBS = _verbs("""
    spí spal sleep sleeps slept; pracuje pracoval work works worked; zpívá zpíval sing sings sang
    čeká čekal wait waits waited; tančí tančil dance dances danced; sedí seděl sit sits sat
    odpočívá odpočíval rest rests rested; snídá snídal have_breakfast has_breakfast had_breakfast
""")
TRADE_VERBS = _verbs("""
    kupuje kupoval buy buys bought; prodává prodával sell sells sold; potřebuje potřeboval need needs needed
""")
MOTION_VERBS = _verbs(
    "běží běžel run runs ran; plave plaval swim swims swam; jede jel travel travels travelled"
)
MONEY_VERBS = _verbs("platí platil pay pays paid; dluží dlužil owe owes owed; šetří šetřil save saves saved")

KILOGRAM = Unit("kilogram", "kilogramy", "kilogramů", "kilogramu", "kilogram")
LITRE = Unit("litr", "litry", "litrů", "litru", "litre")
DISTANCES = [
    Unit("kilometr", "kilometry", "kilometrů", "kilometru", "kilometre"),
    Unit("metr", "metry", "metrů", "metru", "metre"),
]
CURRENCIES = [
    Unit("korunu", "koruny", "korun", "koruny", "crown"),
    Unit("euro", "eura", "eur", "eura", "euro"),
    Unit("dolar", "dolary", "dolarů", "dolaru", "dollar"),
]
GOODS = {
    KILOGRAM: _words("jablek apples; mouky flour; cukru sugar; masa meat; brambor potatoes; sýra cheese"),
    LITRE: _words("mléka milk; vody water; vína wine; piva beer; oleje oil"),
}
"""In the genitive."""
PRESENT_TIMES = _words("dnes today; teď now; každý_den every_day; v_pondělí on_Monday; v_létě in_summer")
PAST_TIMES = _words(
    "včera yesterday; loni last_year; minulý_týden last_week; v_pátek on_Friday; v_noci at_night"
)
