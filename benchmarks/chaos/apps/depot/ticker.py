"""Counts its own calls until there is a file at the path that it is given."""

import os
import sys
import time


def tick(number):
    return number + 1


count = 0
while not os.path.exists(sys.argv[1]):
    for _ in range(200):
        count = tick(count)
    time.sleep(0.05)
print(count)
