"""The pictures of a result. Colour never carries a meaning alone: a word, shape or brightness repeats it."""
