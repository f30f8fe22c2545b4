"""`serumpun serve`: LibreTranslate's API, and a page on which people correct translations."""
