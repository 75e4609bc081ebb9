"""Values to send: valid ones, hostile ones, and those that the code was seen to want."""
