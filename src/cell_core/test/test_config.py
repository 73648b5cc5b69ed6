import pytest

from cell.resources import DEFAULT_CONFIG
from cell_core.config import load_config
from cell_core.errors import UserError

TEXT = DEFAULT_CONFIG.read_text()


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "cell.yaml"
    path.write_bytes(text.encode(encoding))
    return load_config(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert load(tmp_path, TEXT.replace("\n", "\r\n"), encoding) == load_config(DEFAULT_CONFIG)


def test_names_stay_text_and_numbers_are_decimal(tmp_path):
    extra = "  007: {x: 7e-1, y: 0.4}\nparts: {no: {target: 007}}\ngrasping: {tries: 010}\n"
    config = load(tmp_path, TEXT + extra)
    assert config.parts["no"].target == "007"
    assert config.targets["007"].x == 0.7
    assert config.grasping.tries == 10


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("tool: {strok: 0.05}", "did you mean 'stroke'"),
        ("tool: {stroke: -1}", r"tool\.stroke.*greater than 0"),
        ("tool: {stroke: nan}", "finite"),
        ("format: 1", "'format' is given twice"),
        ("parts: {cleat: {target: z}}", "choose from a, b"),
        ("  near: {x: 0.45, y: -0.1}", "picked again"),
        ("  table: {x: 0.45, y: 0.4}", "more than one"),
        ("\ttool: {}", r"line \d+ has a tab"),
        ("tool:\n  stroke:\t0.05", r"line \d+ has a tab"),
        ("tool:\N{NO-BREAK SPACE}{}\ngrasping: {}", r"line \d+ has a no-break space"),
        ("tool: {stroke: 0.05", r"flow mapping \(line \d+, column 7\)"),
        ("tool: {stroke:0.05}", "space after the colon"),
        ("tool:\n  # stroke: 0.05", "tool: give its settings"),
        ("tool:\n  stroke: 0,05", r"tool\.stroke.*decimals with a point"),
        ("tool: {stroke: 0,05, speed: 0,05}", "',05' follows a number; write decimals"),
        ("tool: {pad: [0,01, 0,03]}", r"tool\.pad.*decimals with a point"),
        ("tool: {pad: [0.01; 0.03]}", r"tool\.pad.*with commas"),
        ("tool: {tcp: {xyz: [0, 0, 0.1]}, bodi: [0.1, 0.05, 0.02]}", "did you mean 'body'"),
    ],
)
def test_a_mistake_is_named(tmp_path, extra, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, TEXT + extra)


def test_another_code_page_is_named(tmp_path):
    with pytest.raises(UserError, match="Save it as YAML in UTF-8"):
        load(tmp_path, TEXT + "# Büchse", "cp1252")


def test_an_arms_model_may_be_spelt_as_its_maker_does(tmp_path):
    assert load(tmp_path, TEXT.replace("model: ur5e", "model: UR5e")).arm.model == "ur5e"


def test_a_later_format_is_refused(tmp_path):
    with pytest.raises(UserError, match="format"):
        load(tmp_path, TEXT.replace("format: 1", "format: 2"))
