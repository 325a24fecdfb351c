"""A trial's exams, totalled by scanner and body part, for `report`, `review` and the page."""
