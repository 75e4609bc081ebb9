"""The probe that runs inside the user's interpreter, and the reader of what it records."""
