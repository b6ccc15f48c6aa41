"""What a careful editor would and would not take for a page's name."""

import unicodedata

import numpy as np
import pyarrow as pa
import pytest

from ddml_spark.kernels.mentions import (
    GUESS,
    LABEL,
    SHORT,
    find_mentions,
    guess_language,
    index_bits,
    index_names,
    label_names,
    title_names,
)


def found(titles, text, language=None, labels=(), **options):
    names = title_names(pa.array(titles), 0, language)
    if labels:
        words, pages = zip(*labels, strict=True)
        names = np.concatenate([names, label_names(pa.array(words), np.array(pages), language)])
    return find_mentions(pa.array([text]), index_names(names, index_bits(len(titles))), language, **options).records


def quoted(text, records):
    return [text.encode()[start : start + length].decode() for start, length in records[["start", "length"]].tolist()]


def real(records):
    return records[(records["kind"] <= SHORT) & (records["inflection"] < GUESS)]


@pytest.mark.parametrize(
    ("language", "title", "text", "anchors"),
    [
        ("en", "Bee", "been a beech, bees and a Bee's", ["bees", "Bee"]),
        (None, "Kiln", "two kilns", ["kilns"]),
        ("en-GB", "University", "universe, universal universities", ["universities"]),
        ("en", "Generic", "general generics", ["generics"]),
        ("en", "Us", "using uses", []),
        ("en", "Organization", "organ organs organize organizations", ["organizations"]),
        ("en", "France", "francs", []),
        ("en", "Dam", "day days", []),
        ("en", "Cache", "caches cached caching", ["caches"]),
        ("en", "Attorney general", "attorneys general", ["attorneys general"]),
        ("en", "Closures", "a closure", ["closure"]),
        ("en", "Economics", "economic", []),
        ("en", "Williams", "said William", []),
        ("en", "Reds (film)", "red Reds", ["Reds"]),
        ("en", "AIDS", "aid", []),
        ("en", "CPU", "CPUs", ["CPUs"]),
        ("en", "HTTP", "HTTPS", []),
        ("de", "Haus", "Häuser, des Hauses, häuslich", ["Häuser", "Hauses"]),
        ("de", "Straße", "STRASSE", ["STRASSE"]),
        ("fr", "Eau", "l'eau, d’eau", ["eau", "eau"]),
        ("es", "Nación", "naciones nacional", ["naciones"]),
        ("pt-br", "Casa", "casas caso casar", ["casas"]),
        ("it", "Casa", "case caso", ["case"]),
        ("fi", "Talo", "taloissa", ["taloissa"]),
        ("pl", "Warszawa", "w Warszawie", ["Warszawie"]),
        ("en", "Новая Зеландия", "в Новой Зела́ндии", ["Новой Зела́ндии"]),
        ("uk", "Москва", "Москви", []),
        (None, "Χώρος", "ΧΏΡΟΣ χώρου χώρα", ["ΧΏΡΟΣ", "χώρου"]),
        (None, "Işık", "ışık IŞIK", ["ışık", "IŞIK"]),
        ("tr", "Sır", "sir SIR", ["SIR"]),
        ("tr", "İzmir", "izmir İzmir'de", ["izmir", "İzmir"]),
        (None, "שלום", "אמר שָׁלוֹם", ["שָׁלוֹם"]),
        ("en", "ירושלים", "גר בירושלים וכשבירושלים גירושלים", ["בירושלים", "וכשבירושלים"]),
        ("he", 'צה"ל', "של צה״ל", ["צה״ל"]),
        (None, "القاهرة", "بالقاهرة للقاهرة الْقَاهِرَة", ["بالقاهرة", "للقاهرة", "الْقَاهِرَة"]),
        ("fa", "رنده", "برنده", []),
        (None, "कल", "काल कील कल", ["कल"]),
        (None, "Resume", "résumé", []),
        (None, unicodedata.normalize("NFD", "Café 서울"), "café 서울", ["café 서울"]),
        (None, "Hyphen", "hy\xadphen", ["hy\xadphen"]),
        ("ja", "イン", "インド、イン", ["イン"]),
        ("zh", "北京", "在北京大学", ["北京"]),
        (None, "C", "C++, C#, C++11 and C.", ["C"]),
        (None, "C++", "C, C#, C++, C++11", ["C++", "C++"]),
        (None, ".NET", "a net, example.net, (.NET)", [".NET"]),
        (None, "Net", ".NET, example.net, net_id, https://a.org/net/x, the net.", ["net"]),
        (None, "A*", "a search, A* search", ["A*"]),
        (None, "$PATH", "path $PATH", ["$PATH"]),
        (None, "Washington, D.C.", "in Washington, D.C. now", ["Washington", "Washington, D.C."]),
        (None, "St Louis", "St. Louis", ["St. Louis"]),
        (None, "Salt glaze", "salt-glaze, salt. Glaze, salt, glaze, salt\nglaze", ["salt-glaze"]),
        (
            None,
            "Mercury (planet)",
            "Mercury (planet) or Mercury (planet and god)",
            ["Mercury", "Mercury (planet)", "Mercury"],
        ),
        (None, '"Weird Al" Yankovic', "by “Weird Al” Yankovic", ["“Weird Al” Yankovic"]),
        (None, "Don", "don't", []),
        (None, "S", "Darwin's", []),
        (None, "Brien", "O'Brien", []),
        (None, "Mail", "e-mail, mail-based", ["mail"]),
        (None, "Soviet", "anti-Soviet", ["Soviet"]),
    ],
)
def test_real_mentions(language, title, text, anchors):
    assert quoted(text, real(found([title], text, language))) == anchors


@pytest.mark.parametrize(
    ("language", "title", "text"),
    [
        ("en", "Animal", "Animalia"),
        ("en", "Russia", "Russian"),
        ("en", "Chordate", "Chordata"),
        ("ltg", "Reiga", "Reigā"),
    ],
)
def test_near_forms_are_guesses(language, title, text):
    (record,) = found([title], text, language)
    assert record["inflection"] >= GUESS


def test_some_words_are_not_even_guesses():
    assert not len(found(["List of elements by name", "C"], "Name C++"))
    text = "Gautama (Buddha of old)"
    assert quoted(text, found(["Gautama Buddha"], text)) == ["Gautama", "Buddha"]


def test_a_word_that_is_a_name_has_no_prefix():
    assert real(found(["משפט", "שפט"], "משפט"))["page"].tolist() == [0]


def test_only_a_blank_line_ends_a_block_of_wrapped_text():
    text = "salt\n  glaze or salt\r\n\r\nglaze"
    assert quoted(text, real(found(["Salt glaze"], text, wrapped=True))) == ["salt\n  glaze"]


@pytest.mark.parametrize(("n_pages", "kept"), [(8, 8), (9, 0)])
def test_a_label_of_too_many_pages_names_none(n_pages, kept):
    labels = [(label, page) for page in range(n_pages) for label in ["here", "HERE"] * 200]
    assert len(found(["Other"], "see here", labels=labels)) == kept


def test_labels_match_word_for_word():
    text = "avian avians non-avian bird birds"
    records = found(["Bird"], text, "en", labels=[("avian", 0), ("bird", 0), ("birds", 0)])
    assert quoted(text, records[records["kind"] == LABEL]) == ["avian", "birds"]


def test_part_of_a_compound_has_a_wording_of_its_own():
    alone, joined, capital = found(["Mail"], "mail e-mail MAIL")["wording"]
    assert alone == capital != joined


def test_a_text_of_distinct_words_outgrows_the_first_vocabulary():
    letters = "abcdefghijklmnopqrstuvwxyz"
    text = " ".join(f"{a}{b}{c}{d}" for a in letters[:11] for b in letters for c in letters for d in letters)
    assert real(found(["Kiln"], text))["start"].tolist() == [text.index("kiln")]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The kiln is fired when it has been filled, and they say that this was not how it would be for us.", "en"),
        (
            "Der Ofen wird nicht gebrannt, bis er voll ist, und das ist auch gut für die Ware, wenn sie zu nass war.",
            "de",
        ),
        ("Це місто, яке було засноване ще до того, як вони його знайшли, але для нас воно є тим, що ми знаємо.", None),
        ("Latgola irā vīns nu Latvejis kulturviesturyskūs nūvodu, kurs atsarūn vaļsts reitūs i tur sovu volūdu.", None),
        ("See the anvil.", None),
        (None, None),
    ],
)
def test_guessing_the_language(text, language):
    assert guess_language(pa.array([text] * 3, pa.string())) == language
