"""Normal forms of whole columns of text, under which two spellings compare equal.

Stored hashes and cluster ids derive from these, so a change to one is a change of format.
"""

import polars as pl

from memaudit.text.columns import fold_column

CLOSING_PUNCTUATION = " .!;,。"
# The one letter that folding keeps, and whose lower case has an ASCII letter in it.
DOTTED_I = "\u0130"

# In scripts that use no spaces, a character stands for a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{N}}\p{{M}}--{_UNSPACED}]+|\p{{So}}"


def normalise_spacing_and_case(texts: pl.Expr) -> pl.Expr:
    """Lower case, with single spaces and no punctuation at the ends. Cheap: it folds nothing.

    Punctuation inside a text stays, since it may carry meaning, as in 1.5 and 15.
    """
    trimmed = texts.str.strip_chars(CLOSING_PUNCTUATION + "\t\r\n")
    return (
        pl.when(trimmed.str.contains("  ", literal=True) | trimmed.str.contains(r"[\t\r\n]"))
        .then(trimmed)
        .str.replace_all(r"[ \t\r\n]+", " ")
        .fill_null(trimmed)
        .str.to_lowercase()
    )


def normalise_column(texts: pl.Series) -> pl.Series:
    """Folded, in lower case, with single spaces and no closing punctuation. Null if left empty."""
    spaced = fold_column(texts).str.to_lowercase().str.replace_all(r"[^\S ]\s*| \s+", " ")
    trimmed = spaced.str.strip_chars_start(" ").str.strip_chars_end(CLOSING_PUNCTUATION)
    return trimmed.replace("", None)


def tokenise_column(texts: pl.Series) -> pl.Series:
    """Each text as its folded words in lower case, joined by single spaces."""
    return fold_column(texts).str.to_lowercase().str.extract_all(_WORD).list.join(" ")
