def longest(text: str) -> int:
    return sorted(map(len, text.split()))[-1]


def size(number: int) -> int:
    return number
