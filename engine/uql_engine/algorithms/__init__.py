"""The built-in algorithms: `<family>/<name>.py` declares the algorithm `name`.

Modules whose names start with `_` hold machinery that several algorithms share.
"""
