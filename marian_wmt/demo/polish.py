"""Polish: its words, the genitive of negation, and 22 to 24 counted like 2 to 4."""

from marian_wmt.demo.meaning import Clause
from marian_wmt.demo.slavic import Slavic, nouns
from marian_wmt.demo.tables import glossary, table

_PEOPLE = """
    man m mężczyzna mężczyznę mężczyzny mężczyzną; woman f kobieta kobietę kobiety kobietą
    boy m chłopiec chłopca chłopca chłopcem; girl f dziewczyna dziewczynę dziewczyny dziewczyną
    child n dziecko dziecko dziecka dzieckiem; dog m pies psa psa psem; cat m kot kota kota kotem
    doctor m lekarz lekarza lekarza lekarzem; teacher m nauczyciel nauczyciela nauczyciela nauczycielem
    mother f matka matkę matki matką; father m ojciec ojca ojca ojcem; brother m brat brata brata bratem
    sister f siostra siostrę siostry siostrą; student m student studenta studenta studentem
    neighbour m sąsiad sąsiada sąsiada sąsiadem; grandmother f babcia babcię babci babcią
    driver m kierowca kierowcę kierowcy kierowcą; cook m kucharz kucharza kucharza kucharzem
    actress f aktorka aktorkę aktorki aktorką; soldier m żołnierz żołnierza żołnierza żołnierzem
    singer f śpiewaczka śpiewaczkę śpiewaczki śpiewaczką; baker m piekarz piekarza piekarza piekarzem
    aunt f ciotka ciotkę ciotki ciotką; painter m malarz malarza malarza malarzem
    queen f królowa królową królowej królową; king m król króla króla królem
    fisherman m rybak rybaka rybaka rybakiem; daughter f córka córkę córki córką
    tourist m turysta turystę turysty turystą; engineer m inżynier inżyniera inżyniera inżynierem
    journalist f dziennikarka dziennikarkę dziennikarki dziennikarką
"""
_THINGS = """
    book f książkę książki; car i samochód samochodu; table i stół stołu; chair n krzesło krzesła
    bicycle i rower roweru; hat i kapelusz kapelusza; bag f torbę torby; letter i list listu
    picture i obraz obrazu; lamp f lampę lampy; mirror n lustro lustra; coat i płaszcz płaszcza
    shirt f koszulę koszuli; umbrella i parasol parasola; map f mapę mapy; key i klucz klucza
    pen n pióro pióra; phone i telefon telefonu; box n pudełko pudełka; knife i nóż noża
    bottle f butelkę butelki; ball f piłkę piłki; armchair i fotel fotela; guitar f gitarę gitary
    carpet i dywan dywanu; plate i talerz talerza
"""
_PLACES = """
    park i w parku; garden i w ogrodzie; town n w mieście; forest i w lesie; street f na ulicy
    shop i w sklepie; school f w szkole; station i na dworcu; kitchen f w kuchni; market i na targu
    square i na placu; house i w domu; village f w wsi; bridge i na moście; theatre i w teatrze
    library f w bibliotece; hotel i w hotelu
"""


class Polish(Slavic):
    nouns = (
        nouns("gender nominative accusative genitive instrumental", _PEOPLE)
        | nouns("gender accusative genitive", _THINGS)
        | nouns("gender preposition locative", _PLACES)
    )
    adjectives = glossary("""
        young młody; old stary; little mały; tall wysoki; cheerful wesoły; sad smutny; tired zmęczony
        clever mądry; hungry głodny; rich bogaty; poor biedny; lazy leniwy; strong silny; sick chory
        brave odważny; foreign zagraniczny; local miejscowy; honest uczciwy; new nowy; big duży; small mały
        red czerwony; blue niebieski; green zielony; white biały; black czarny; yellow żółty; expensive drogi
        cheap niedrogi; heavy ciężki; beautiful piękny; modern nowoczesny; quiet cichy; empty pusty
    """)
    hard = table("""
        nominative y y a e; accusative ego y ą e; genitive ego ego ej ego; locative ym ym ej ym
        instrumental ym ym ą ym
    """)
    soft = table("""
        nominative i i a ie; accusative iego i ą ie; genitive iego iego iej iego; locative im im iej im
        instrumental im im ą im
    """)
    pronouns = table("accusative go go ją je; genitive go go jej go")
    verbs = table("""
        see widzi widział; hear słyszy słyszał; greet wita witał; look_for szuka szukał; praise chwali chwalił
        watch obserwuje obserwował; call woła wołał; wake budzi budził; visit odwiedza odwiedzał
        draw rysuje rysował; buy kupuje kupował; sell sprzedaje sprzedawał; carry nosi nosił
        hold trzyma trzymał; repair naprawia naprawiał; need potrzebuje potrzebował; paint maluje malował
        clean czyści czyścił; hide chowa chował; sleep śpi spał; work pracuje pracował; sing śpiewa śpiewał
        wait czeka czekał; dance tańczy tańczył; sit siedzi siedział; rest odpoczywa odpoczywał
        have_breakfast śniada śniadał; run biegnie biegł; swim przepływa przepływał; travel jedzie jechał
        pay płaci płacił; owe zalega zalegał; save oszczędza oszczędzał
    """)
    units = table("""
        kilogram kilogram kilogramy kilogramów kilograma; litre litr litry litrów litra
        kilometre kilometr kilometry kilometrów kilometra; metre metr metry metrów metra
        zloty złoty złote złotych złotego; euro euro euro euro euro; dollar dolara dolary dolarów dolara
    """)
    goods = glossary("""
        apples jabłek; flour mąki; sugar cukru; meat mięsa; potatoes ziemniaków; cheese sera; milk mleka
        water wody; wine wina; beer piwa; oil oleju
    """)
    times = glossary("""
        today dzisiaj; now teraz; every_day codziennie; on_Monday w_poniedziałek; in_summer latem
        yesterday wczoraj; last_year w_zeszłym_roku; last_week w_zeszłym_tygodniu; on_Friday w_piątek
        at_night w_nocy
    """)
    negation, together = "nie ", "z"
    awkward = glossary("w ws; z [sśz][mtp]")

    def object_case(self, clause: Clause) -> str:
        return "genitive" if clause.negated or clause.verb in ("look for", "need") else "accusative"

    def is_few(self, number: float) -> bool:
        return 2 <= number % 10 <= 4 and not 12 <= number <= 14
