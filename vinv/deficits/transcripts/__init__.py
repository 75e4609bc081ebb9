"""What agents did, in one form, whichever program recorded it."""
