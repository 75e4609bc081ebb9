"""Works out how a repo's services start, and runs them in disposable worlds."""
