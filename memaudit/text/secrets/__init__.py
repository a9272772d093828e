"""The formats of credentials, as RE2 patterns that mean the same here and in DuckDB."""

from memaudit.text.regex import any_of
from memaudit.text.secrets.labelled import LABELLED_FORMATS
from memaudit.text.secrets.pieces import SecretFormat
from memaudit.text.secrets.tables import TABLE_PASSWORD
from memaudit.text.secrets.vendors import VENDOR_FORMATS

# Specific formats come first: where two match the same characters, the earlier one names them.
SECRET_FORMATS: tuple[SecretFormat, ...] = (*VENDOR_FORMATS, *LABELLED_FORMATS, TABLE_PASSWORD)

SECRET_PATTERNS = tuple(secret.pattern for secret in SECRET_FORMATS)
ANY_SECRET_FORMAT: str = any_of(*SECRET_PATTERNS)
