"""Hard limits, set well above real use, so that absurd input is refused before it costs much."""

MAX_MESSAGE_CHARACTERS = 1_000_000
MAX_REPLY_CHARACTERS = 1_000_000
MAX_CALLS_IN_A_REPLY = 200
MAX_FILE_BYTES = 2_000_000
MAX_FRONTMATTER_CHARACTERS = 4_000
MAX_NAME_BYTES = 200
