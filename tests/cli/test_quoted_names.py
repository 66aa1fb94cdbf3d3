import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from canet.cli.arguments import as_text, prepare
from canet.data.tables.rules import ROLES
from canet.errors import in_quotes


@pytest.mark.parametrize("name", ["a, b", "owner's", 'size 5"', """owner's 5", net"""])
def test_a_name_that_a_message_quotes_reaches_hydra_whole(name):
    words = prepare([f"data.drop=[{in_quotes(name)},x]", f"data.target={in_quotes(name)}"])
    given = [word for word in words if word.startswith(("data.drop", "data.target"))]
    drop, target = OverridesParser.create().parse_overrides(given)
    assert (drop.value(), target.value()) == ([name, "x"], name)


@pytest.mark.parametrize("role", ROLES)
def test_the_column_of_every_role_is_text_or_null(role):
    assert as_text(f"data.{role}=2024", False) == f"data.{role}='2024'"
    assert as_text(f"data.{role}=null", False) == f"data.{role}=null"
