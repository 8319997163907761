import re
import string
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from babel.numbers import format_decimal

from boneage.core.errors import UsageError
from boneage.core.languages import LANGUAGES, Catalogue, catalogue_path, in_language, number
from tests.catalogues import PACKAGE, read_catalogue, source_messages, update

PACKAGES = sorted(folder.parent for folder in PACKAGE.rglob("locale"))


def placeholders(text):
    return {(name, form) for _, name, form, _ in string.Formatter().parse(text) if name is not None}


def forms(text):
    return [text] if isinstance(text, str) else list(text)


@pytest.mark.parametrize("language", LANGUAGES[1:])
@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: str(package.relative_to(PACKAGE)))
def test_every_message_has_a_translation_with_the_same_placeholders(package, language):
    catalogue = read_catalogue(catalogue_path(str(package / "__init__.py"), language))
    wanted, held = ({(m.context, m.id): m for m in list(each)[1:]} for each in (source_messages(package), catalogue))
    assert wanted.keys() == held.keys(), f"run: python -m tests.catalogues {package}"
    for message in held.values():
        assert not message.fuzzy, message.id
        for english, translation in zip(forms(message.id), forms(message.string), strict=True):
            assert translation, english
            assert placeholders(translation) == placeholders(english), english


def test_no_message_hides_from_the_catalogues():
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        if "Catalogue(__file__)" in text and path.name != "languages.py":
            assert catalogue_path(str(path), "en").is_relative_to(PACKAGE)
            # An f-string is never a message.
            assert not re.search(r"""\b_(\.\w+)?\(\s*f["']""", text), path


@pytest.fixture
def translate(tmp_path):
    (tmp_path / "words.py").write_text(
        '_("MAE {mae:.2f} in {year}")\n_.plural("{n:,} case", "{n:,} cases", 2)\n_.in_context("age", "delayed")\n'
    )
    update(tmp_path)
    path = tmp_path / "locale" / "pt_BR.po"
    header, _, body = path.read_text().partition("\n\n")
    words = iter(["EAM {mae:.2f} em {year}", "{n:,} caso", "{n:,} casos", "atrasada"])
    path.write_text(header + "\n\n" + re.sub('""', lambda _: f'"{next(words)}"', body))
    update(tmp_path)  # which keeps them
    return Catalogue(str(tmp_path / "deeper" / "module.py"))


def test_messages_plurals_and_numbers_follow_the_language(translate):
    def say():
        cases = [translate.plural("{n:,} case", "{n:,} cases", n) for n in (1, 1425)]
        return [
            translate("MAE {mae:.2f} in {year}", mae=-7.684, year=2023),
            *cases,
            translate.in_context("age", "delayed"),
        ]

    with in_language("pt-BR"):
        assert say() == ["EAM −7,68 em 2023", "1 caso", "1.425 casos", "atrasada"]
    assert say() == ["MAE −7.68 in 2023", "1 case", "1,425 cases", "delayed"]


def test_each_thread_keeps_its_own_language(translate):
    both_inside = threading.Barrier(2)

    def say(language):
        with in_language(language):
            both_inside.wait()
            word = translate.in_context("age", "delayed")
            both_inside.wait()
            return word

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(say, ["en", "pt-BR"])) == ["delayed", "atrasada"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_numbers_have_the_marks_of_unicodes_locale_data(language):
    with in_language(language):
        assert number(1234567.25, ",.2f") == format_decimal(1234567.25, locale=language.replace("-", "_"))
        assert number(-0.04, "+.0f") == "0"


def test_an_unknown_language_is_refused():
    with pytest.raises(UsageError, match="en or pt-BR, not 'pt'"), in_language("pt"):
        pass


def test_english_does_not_load_babel():
    code = "import sys, boneage.core.languages as l; l.Catalogue(l.__file__)('a'); sys.exit('babel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
