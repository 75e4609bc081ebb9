"""The results as documents: one HTML page, SARIF, JUnit and Markdown."""
