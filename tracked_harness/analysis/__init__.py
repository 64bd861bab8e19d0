"""From kept predictions to scores, intervals and a verdict. docs/verdict.md gives the method."""
