import traceback


def fail_twice():
    raise ExceptionGroup("both", [ValueError(1), KeyError(2)])


def show_groups():
    try:
        try:
            fail_twice()
        except* ValueError as some:
            print(some.exceptions)
    except ExceptionGroup:
        return traceback.format_exc()
