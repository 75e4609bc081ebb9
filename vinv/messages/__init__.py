"""The frozen structs that cross packages, processes and stores."""
