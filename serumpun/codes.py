"""For the recipes: prints the ISO 639-3 codes of a list of languages, then OPUS's codes for them."""

import sys

import langcodes

from fairseq_plugins.errors import UserError
from fairseq_plugins.languages import iso_code, parse_languages

if __name__ == "__main__":
    try:
        languages = parse_languages(sys.argv[1])
    except UserError as error:
        sys.exit(f"error: {error}")
    print(*languages)
    print(*(langcodes.standardize_tag(code).replace("fil", "tl") if iso_code(code) else code for code in languages))
