"""One wiki's namespaces, and the ones whose pages the corpus takes."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config import Settings
from ddml_spark.errors import DdmlError, did_you_mean
from ddml_spark.kernels.wikitext.dialect import DISAMBIGUATION, HATNOTE, HIDDEN_CATEGORY, Dialect
from ddml_spark.kernels.wikitext.titles import (
    CATEGORY,
    MAIN,
    OTHER_LANGUAGE,
    OTHER_WIKI,
    TEMPLATE,
    THIS_WIKI,
    TitleRules,
)
from ddml_spark.sources.mediawiki import languages, prefixes, templates

_SITEINFO = re.compile(rb"<siteinfo>.*?</siteinfo>", re.DOTALL)
_LANGUAGE = re.compile(rb"""<mediawiki[^<>]*\sxml:lang=["']([\w-]+)""")
_WIKIMEDIA_NAME = re.compile(r"([a-z_]+?)wi(?:ki(?:books|news|quote|source|versity|voyage)?|ktionary)(?:$|[-_])")
_MAIN_NAMES = ("main", "(main)", "article", "articles")


@dataclass(frozen=True)
class Site:
    """The defaults describe a wiki that says nothing of itself."""

    names: dict[int, str] = field(default_factory=lambda: prefixes.ENGLISH_NAMES | prefixes.OPTIONAL_ENGLISH_NAMES)
    case_sensitive: frozenset[int] = frozenset()
    language: str | None = None
    name: str | None = None
    page_url: str | None = None
    chosen: frozenset[int] = frozenset([MAIN])
    category_aliases: tuple[str, ...] = ()

    @classmethod
    def described_by(cls, head: bytes) -> Site | None:
        """From the start of an XML dump, if that has a <siteinfo>."""
        if not (found := _SITEINFO.search(head)):
            return None
        info = ElementTree.fromstring(found[0])
        listed = {int(each.get("key", "")): each for each in info.iter("namespace")}
        cases = {key: info.findtext("case") for key in (MAIN, *prefixes.ENGLISH_NAMES)}
        cases |= {key: each.get("case", cases[MAIN]) for key, each in listed.items()}
        # The main page's address ends in its title, after `/wiki/` or `?title=`.
        base = re.match(r"https?://.*?(/wiki/|title=|index\.php/)|https?://.*/", info.findtext("base", ""))
        language = _LANGUAGE.search(head)
        return cls(
            names=prefixes.ENGLISH_NAMES | {key: each.text for key, each in listed.items() if each.text},
            case_sensitive=frozenset(key for key, case in cases.items() if case == "case-sensitive"),
            language=language[1].decode().lower() if language else None,
            name=info.findtext("dbname") or info.findtext("sitename"),
            page_url=base[0] if base else None,
        )

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Site:
        sets = {key: frozenset(facts[key]) for key in ("case_sensitive", "chosen")}
        names = {int(key): name for key, name in facts["names"].items()}
        return cls(**{**facts, **sets, "names": names, "category_aliases": tuple(facts["category_aliases"])})

    def facts(self) -> dict[str, Any]:
        """For the manifest, so that a later text can be read as the corpus was."""
        names = {str(key): name for key, name in self.names.items()}
        return asdict(self) | {
            "names": names,
            "case_sensitive": sorted(self.case_sensitive),
            "chosen": sorted(self.chosen),
        }

    def namespaces(self) -> dict[str, int]:
        """Every name that a namespace answers to."""
        english = prefixes.ENGLISH_NAMES | prefixes.OPTIONAL_ENGLISH_NAMES
        return {
            **languages.namespace_aliases(self.language),
            **dict.fromkeys(self.category_aliases, CATEGORY),
            **{name: key for key, name in english.items() if key in self.names},
            **{name: key for key, name in self.names.items()},
        }

    def read_as(self, settings: Settings) -> Site:
        """With the user's namespaces chosen beside the main one, and the user's language and names for Category."""
        language, aliases = settings.ingest.language or self.language, tuple(settings.wiki.category_aliases)
        site = replace(self, language=language, category_aliases=aliases)
        known = {name.casefold(): key for name, key in site.namespaces().items()} | dict.fromkeys(_MAIN_NAMES, MAIN)
        chosen = {MAIN}
        for each in map(str, settings.wiki.namespaces):
            name = each.replace("_", " ").strip(" :").casefold()
            if not name.isdecimal() and name not in known:
                listed = ", ".join(f"{name} ({key})" for key, name in sorted(self.names.items()) if key > 0)
                raise DdmlError(
                    f"The wiki has no namespace {each!r}.{did_you_mean(each, site.namespaces())} "
                    f"Give --namespaces a number, or one of: {listed}."
                )
            chosen.add(int(name) if name.isdecimal() else known[name])
        return replace(site, chosen=frozenset(chosen))

    def title_rules(self) -> TitleRules:
        elsewhere = dict.fromkeys(prefixes.OTHER_WIKIS.split(), OTHER_WIKI)
        elsewhere |= dict.fromkeys(prefixes.LANGUAGES.split(), OTHER_LANGUAGE)
        if own := language_prefix(self.name or ""):
            elsewhere |= dict.fromkeys([own, "w"] if self.name == "enwiki" else [own], THIS_WIKI)
        dotted_i = self.language in prefixes.DOTTED_I_LANGUAGES
        return TitleRules.build(elsewhere | self.namespaces(), self.case_sensitive, dotted_i)

    def dialect(self) -> Dialect:
        hatnotes = templates.HATNOTES["en"] + templates.HATNOTES.get((self.language or "").partition("-")[0], [])
        roles = dict.fromkeys(self.disambiguation_templates(), DISAMBIGUATION) | dict.fromkeys(hatnotes, HATNOTE)
        roles |= dict.fromkeys(templates.HIDDEN_CATEGORY, HIDDEN_CATEGORY)
        starts = ["", *(f"{name}:" for name, key in self.namespaces().items() if key == TEMPLATE)]
        switches = dict.fromkeys(languages.words_of_any_language("disambiguation_switches"), DISAMBIGUATION)
        switches |= dict.fromkeys(languages.words_of_any_language("hidden_switches"), HIDDEN_CATEGORY)
        named = {start + name: role for start in starts for name, role in roles.items()}
        return Dialect.build(self.title_rules(), named, switches, languages.link_trail(self.language))

    def disambiguation_templates(self) -> list[str]:
        known = languages.words(self.language, "disambiguation_templates") + templates.DISAMBIGUATION
        return [name for name in known if name not in templates.NOT_DISAMBIGUATION]

    def disambiguates(self, categories: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Which categories gather disambiguation pages."""
        known = languages.words(self.language, "disambiguation_categories") + templates.DISAMBIGUATION_CATEGORIES
        return np.asarray(pc.is_in(categories, pa.array([name[0].upper() + name[1:] for name in known])))

    def has_chosen(self, namespaces: np.ndarray) -> np.ndarray:
        return np.isin(namespaces, list(self.chosen))

    def full_names(self, namespaces: np.ndarray, titles: pa.Array) -> pa.Array:
        """Page names as the wiki shows them: the local name of the namespace, a colon, and the title."""
        if not namespaces.any():
            return titles
        keys, positions = np.unique(namespaces, return_inverse=True)
        starts = [f"{self.names.get(key, f'Namespace {key}')}:" if key else "" for key in keys.tolist()]
        prefix, nothing = pa.array(starts, titles.type).take(positions), pa.scalar("", titles.type)
        return pc.binary_join_element_wise(prefix, titles, nothing)


def language_prefix(name: str) -> str | None:
    """The `de` of a Wikimedia name such as `dewiki`, or of a file's name that starts with one."""
    found = _WIKIMEDIA_NAME.match(name)
    code = found[1].replace("_", "-") if found else None
    return code if code in prefixes.LANGUAGES.split() else None


def hidden_categories(tree: pa.Table) -> pa.Table:
    """Of `Part.subcategories`, those in the category in which MediaWiki puts each hidden one."""
    parents = pa.array(languages.words_of_any_language("hidden_categories"))
    return tree.filter(pc.is_in(tree["parent"], parents)).select(["category"])
