"""One file an oracle. `seam` says what each provides, and `registry` lists them."""
