"""The words that give an organisation's legal form."""

import re
from functools import cache

SHORT_FORMS = {"co", "ag", "sa", "ab", "bv", "nv", "oy", "kg", "lp", "as", "se"}
"""Of those of two letters, the ones that are seldom anything else at the end of a name."""


@cache
def legal_forms() -> frozenset[str]:
    from cleanco.termdata import terms_by_type

    terms = (re.sub(r"[./]", "", term) for own in terms_by_type.values() for term in own)
    return frozenset(
        {term for term in terms if term.isalpha() and len(term) > 2} | SHORT_FORMS | {"pty"}
    )
