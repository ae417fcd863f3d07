"""From a picture to faces and identities. Nothing here knows of HTTP or the database."""
