"""Two calls or two requests at once, against what they give one after the other."""
