"""Active Shape Models: the general one (GP-ASM) and one for each person (D-ASM)."""
