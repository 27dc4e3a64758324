"""The console's page, and the replay of a stored trial in it.

`static/` is the page: read `view.js` first. `scene` has what the live console and a replay work out alike,
`recording` what a replay needs besides, and `replay` puts all in one file.
"""

from pathlib import Path

STATIC = Path(__file__).parent / "static"
