"""The live web page that the conductor serves under `up`.

Read `serve.run` first, then `server.ConsoleServer`. The browser's side is in `results/view/static/`, since a
replay uses it too.
"""
