"""The case and class of a string's characters."""

from ....frontend.registry import replaces_method
from .strings import ascii_codes, codes, text


@replaces_method(str, "upper")
def _upper(string):
    return text(tuple(c - 32 if 97 <= c <= 122 else c for c in ascii_codes(string)))


@replaces_method(str, "lower", "casefold")
def _lower(string):
    return text(tuple(c + 32 if 65 <= c <= 90 else c for c in ascii_codes(string)))


@replaces_method(str, "isdigit", "isdecimal", "isnumeric")
def _isdigit(string):
    return len(string) > 0 and all(48 <= c <= 57 for c in ascii_codes(string))


@replaces_method(str, "isalpha")
def _isalpha(string):
    return len(string) > 0 and all(97 <= c <= 122 for c in codes(string.lower()))


@replaces_method(str, "isalnum")
def _isalnum(string):
    return len(string) > 0 and all(each.isalpha() or each.isdigit() for each in string)


@replaces_method(str, "islower")
def _islower(string):
    return string == string.lower() != string.upper()


@replaces_method(str, "isupper")
def _isupper(string):
    return string == string.upper() != string.lower()


@replaces_method(str, "capitalize")
def _capitalize(string):
    return string[:1].upper() + string[1:].lower()


@replaces_method(str, "swapcase")
def _swapcase(string):
    return text(tuple(c ^ 32 if 97 <= c | 32 <= 122 else c for c in ascii_codes(string)))


@replaces_method(str, "title")
def _title(string):
    return "".join(
        each.lower() if i and string[i - 1].isalpha() else each.upper()
        for i, each in enumerate(string)
    )


@replaces_method(str, "istitle")
def _istitle(string):
    return string == string.title() != string.lower()


@replaces_method(str, "isascii")
def _isascii(string):
    return all(code < 128 for code in codes(string))


@replaces_method(str, "isidentifier")
def _isidentifier(string):
    return string.replace("_", "a").isalnum() and not string[0].isdigit()
