"""Each image primitive once: averaging, resampling, morphology, connected parts and the tissue's level."""
