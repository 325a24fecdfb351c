"""Carrying out, for each open exam, the steps that `exams` chooses. One thread owns this state."""
