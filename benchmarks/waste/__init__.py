"""Whether `vinv profile` finds planted waste, and `vinv optimize` judges patches rightly."""
