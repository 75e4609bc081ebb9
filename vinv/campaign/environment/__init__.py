"""The same call in another time zone, locale, hash seed or working folder."""
