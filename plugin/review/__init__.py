"""`scoutmark review`: the trial table for past exams, from localizers that are fetched from the PACS."""
