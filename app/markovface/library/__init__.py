"""`MarkovFace`: one interface, in this process or against a server."""
