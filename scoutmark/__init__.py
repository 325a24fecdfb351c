"""Scoutmark."""
