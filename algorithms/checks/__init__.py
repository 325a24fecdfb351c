"""The declared body part, weight and size against the images. `position_check` has the position."""
