"""What is a finding, and what is not."""
