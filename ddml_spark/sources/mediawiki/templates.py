"""Templates whose meaning is known by name, since they are not expanded. English names serve every wiki."""

# Each unnamed parameter names a page.
HATNOTES = {
    "en": ["Main", "Main article", "See also"],
    "ar": ["مفصلة", "طالع أيضا"],
    "de": ["Hauptartikel", "Siehe auch"],
    "el": ["Κύριο", "Δείτε επίσης"],
    "es": ["AP", "Artículo principal", "VT", "Véase también"],
    "fr": ["Article détaillé", "Article connexe", "Article principal"],
    "it": ["Vedi anche"],
    "ko": ["본문", "참고"],
    "nl": ["Hoofdartikel"],
    "pl": ["Osobny artykuł", "Zobacz też"],
    "pt": ["Artigo principal", "Ver artigo principal", "Ver também"],
    "ru": ["Основная статья", "См. также"],
    "sv": ["Huvudartikel", "Se även"],
    "tr": ["Ana", "Ana madde", "Ayrıca bakınız"],
    "uk": ["Докладніше", "Див. також"],
    "zh": ["主条目", "主條目", "参见", "參見"],
}
HIDDEN_CATEGORY = [
    "Hidden category",
    "Hiddencat",
    "Maintenance category",
    "Monthly clean-up category",
    "Tracking category",
]
# Beside those of `languages.json`.
DISAMBIGUATION = ["Geodis", "Hndis", "Mathdab", "Numberdis", "Roaddis", "Schooldis"]
DISAMBIGUATION += ["Disambig-cleanup", "Disambiguation-cleanup", "Hndis-cleanup"]
NOT_DISAMBIGUATION = ["dmbox"]  # lists of ships and of surnames use it too, and are articles
DISAMBIGUATION_CATEGORIES = ["Disambiguation", "Disambiguation pages", "Disambiguations"]
