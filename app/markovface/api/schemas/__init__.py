"""The bodies of requests and replies. They import no vision code, so a client of a server starts quickly."""
