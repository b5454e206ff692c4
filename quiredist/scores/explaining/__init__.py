"""Why a pair scores high, and what shape it has."""
