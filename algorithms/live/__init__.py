"""An answer while the table moves: a pre-scan's slices in as they arrive, its progress out."""
