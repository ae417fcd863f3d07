"""How alike two strangers can be: the models behind every accept or reject."""
