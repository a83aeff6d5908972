"""Moving in and out.

`formats` reads each kind of export into the one shape in `conversations`, `incoming` stores that,
and `outgoing` writes the site's own `records`. `jobs` runs an uploaded import.
"""
