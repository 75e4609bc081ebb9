MB = 1e6
