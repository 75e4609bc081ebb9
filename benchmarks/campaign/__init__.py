"""`vinv campaign` on real libraries and planted faults: recall, precision and the dispatcher."""
