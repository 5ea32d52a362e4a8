"""Czech: its words, in the forms that the demo needs."""

from marian_wmt.demo.slavic import Slavic, nouns
from marian_wmt.demo.tables import glossary, table

_PEOPLE = """
    man m muž muže mužem; woman f žena ženu ženou; boy m chlapec chlapce chlapcem
    girl f dívka dívku dívkou; child n dítě dítě dítětem; dog m pes psa psem; cat f kočka kočku kočkou
    doctor m lékař lékaře lékařem; teacher m učitel učitele učitelem; mother f matka matku matkou
    father m otec otce otcem; sister f sestra sestru sestrou; brother m bratr bratra bratrem
    student m student studenta studentem; neighbour m soused souseda sousedem
    grandmother f babička babičku babičkou; driver m řidič řidiče řidičem; cook m kuchař kuchaře kuchařem
    actress f herečka herečku herečkou; soldier m voják vojáka vojákem
    singer f zpěvačka zpěvačku zpěvačkou; baker m pekař pekaře pekařem; aunt f teta tetu tetou
    painter m malíř malíře malířem; queen f královna královnu královnou; king m král krále králem
    fisherman m rybář rybáře rybářem; daughter f dcera dceru dcerou; tourist m turista turistu turistou
    journalist f novinářka novinářku novinářkou; engineer m inženýr inženýra inženýrem
"""
_THINGS = """
    book f knihu; car n auto; table i stůl; chair f židli; bicycle n kolo; hat i klobouk; bag f tašku
    letter i dopis; picture i obraz; lamp f lampu; mirror n zrcadlo; coat i kabát; shirt f košili
    umbrella i deštník; map f mapu; key i klíč; pen n pero; phone i telefon; box f krabici; knife i nůž
    bottle f láhev; ball i míč; armchair n křeslo; guitar f kytaru; carpet i koberec; plate i talíř
"""
_PLACES = """
    park i v parku; garden f na zahradě; town n v městě; forest i v lese; street f na ulici
    shop i v obchodě; school f v škole; station n na nádraží; kitchen f v kuchyni; market i na trhu
    square n na náměstí; house i v domě; village f v vesnici; bridge i na mostě; theatre n v divadle
    library f v knihovně; hotel i v hotelu
"""


class Czech(Slavic):
    nouns = (
        nouns("gender nominative accusative instrumental", _PEOPLE)
        | nouns("gender accusative", _THINGS)
        | nouns("gender preposition locative", _PLACES)
    )
    adjectives = glossary("""
        young mladý; old starý; little malý; tall vysoký; cheerful veselý; sad smutný; tired unavený
        clever chytrý; hungry hladový; rich bohatý; poor chudý; lazy líný; strong silný; sick nemocný
        brave statečný; foreign cizí; local místní; honest poctivý; new nový; big velký; small malý
        red červený; blue modrý; green zelený; white bílý; black černý; yellow žlutý; expensive drahý
        cheap levný; heavy těžký; beautiful krásný; modern moderní; quiet tichý; empty prázdný
    """)
    hard = table("nominative ý ý á é; accusative ého ý ou é; locative ém ém é ém; instrumental ým ým ou ým")
    soft = table("nominative í í í í; accusative ího í í í; locative ím ím í ím; instrumental ím ím í ím")
    pronouns = table("accusative ho ho ji ho")
    verbs = table("""
        see vidí viděl; hear slyší slyšel; greet zdraví zdravil; look_for hledá hledal; praise chválí chválil
        watch sleduje sledoval; call volá volal; wake budí budil; visit navštěvuje navštěvoval
        draw kreslí kreslil; buy kupuje kupoval; sell prodává prodával; carry nese nesl; hold drží držel
        repair opravuje opravoval; need potřebuje potřeboval; paint maluje maloval; clean čistí čistil
        hide schovává schovával; sleep spí spal; work pracuje pracoval; sing zpívá zpíval; wait čeká čekal
        dance tančí tančil; sit sedí seděl; rest odpočívá odpočíval; have_breakfast snídá snídal
        run běží běžel; swim plave plaval; travel jede jel; pay platí platil; owe dluží dlužil
        save šetří šetřil
    """)
    units = table("""
        kilogram kilogram kilogramy kilogramů kilogramu; litre litr litry litrů litru
        kilometre kilometr kilometry kilometrů kilometru; metre metr metry metrů metru
        crown korunu koruny korun koruny; euro euro eura eur eura; dollar dolar dolary dolarů dolaru
    """)
    goods = glossary("""
        apples jablek; flour mouky; sugar cukru; meat masa; potatoes brambor; cheese sýra; milk mléka
        water vody; wine vína; beer piva; oil oleje
    """)
    times = glossary("""
        today dnes; now teď; every_day každý_den; on_Monday v_pondělí; in_summer v_létě; yesterday včera
        last_year loni; last_week minulý_týden; on_Friday v_pátek; at_night v_noci
    """)
    negation, together = "ne", "s"
    awkward = glossary("v [vf]|st|šk|mě; s [szšž]|ps")
