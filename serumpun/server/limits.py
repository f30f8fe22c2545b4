"""How much one request may ask for, so that nobody keeps the others waiting for long."""

MAX_UPLOAD = 25 * 2**20  # bytes in a request with a file
MAX_BODY = 2 * 2**20  # in any other
MAX_CHARACTERS = 100_000  # in the texts of one request
MAX_TEXTS = 2000
MAX_ALTERNATIVES = 10
MAX_DOCUMENT = 2_000_000  # characters: about 700 pages
MAX_SENTENCES = 20_000  # on the page
