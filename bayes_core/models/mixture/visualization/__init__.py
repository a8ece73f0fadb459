"""The numbers that charts of a mixture need."""
