"""Put on the path of the project's interpreter, for as long as it takes to start a worker."""
