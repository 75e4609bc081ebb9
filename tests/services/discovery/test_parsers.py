import string

from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from vinv.services.discovery import shell
from vinv.services.discovery.addresses import Address
from vinv.services.discovery.envfiles import read_env_file, render_env_file
from vinv.services.discovery.repo import parse_leniently
from vinv.services.discovery.requirements import standard_specifier

TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))
CODE = st.text(string.punctuation + "ab \n\t")


@given(st.lists(TEXT.filter(lambda word: not shell.OPERATOR.search(word)), min_size=1))
def test_a_command_survives_being_written_down(words):
    assert shell.split(shell.join(words)) == words


@given(CODE)
def test_any_script_gives_commands_with_no_operators(script):
    for command in shell.commands_in(script):
        assert command and not any(map(shell.OPERATOR.fullmatch, command))


@given(TEXT, TEXT)
def test_an_interpolated_value_is_never_read_again(value, other):
    assert (
        shell.interpolate("${A-x}|${B:-$A}|$$A", {"A": value, "C": other}) == f"{value}|{value}|$A"
    )


@given(st.dictionaries(st.from_regex(r"[A-Z_]{1,8}", fullmatch=True), TEXT | CODE))
def test_an_env_file_survives_being_written(tmp_path_factory, values):
    values = {name: value.replace("${", "") for name, value in values.items()}
    file = tmp_path_factory.mktemp("env") / ".env"
    file.write_text(render_env_file(values), encoding="utf-8")
    assert read_env_file(file, {}) == values


@given(TEXT, TEXT, st.integers(1, 65535), st.text(string.ascii_letters + " @?é"))
def test_an_address_survives_being_a_url(user, password, port, name):
    found = Address.parse(str(Address.of("postgres", "db", str(port), user, password, name)))
    parts = (found.host, found.port, found.user, found.password, found.database)
    assert parts == ("db", port, user, password, name)


@given(st.sampled_from(["^", "~", ""]), st.lists(st.integers(0, 30), min_size=1, max_size=3))
def test_a_poetry_range_admits_its_own_version_and_not_the_next_major(operator, numbers):
    version = ".".join(map(str, numbers))
    allowed = SpecifierSet(standard_specifier(operator + version))
    assert version in allowed and str(numbers[0] + 1) not in allowed


@given(st.text("ab=?$!. ", max_size=12))
def test_a_line_that_cannot_be_parsed_costs_only_itself(noise):
    tree = parse_leniently(f"first = 1\nx ?{noise}\nlast = 2\n")
    assert (tree.body[0].lineno, tree.body[-1].lineno) == (1, 3)
