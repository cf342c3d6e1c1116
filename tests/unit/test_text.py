"""Text that is not ours stays text: in Markdown, in titles and in stored prompts."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_acp_commands.dsh.events import Block
from dsh_acp_commands.protocol import v1
from dsh_acp_commands.protocol.requests import SendPrompt
from dsh_acp_commands.protocol.updates import Message
from dsh_acp_commands.view.markdown import clip, code, fence, literal
from dsh_acp_commands.view.prompt import read_prompt
from dsh_acp_commands.view.stored import stored_files, stored_message
from dsh_acp_commands.view.titles import readable
from dsh_acp_commands.wire.secrets import Secrets

from rig.samples import link, rendered, resource

MARKUP = st.lists(st.sampled_from([*"`*_<>[]()#+-=~&|\\!.1 \n好a", "```", "<b>", "&amp;", "    "]), max_size=12).map(
    "".join
)
ROOT = Path(Path.cwd().anchor, "project")


@given(MARKUP.filter(str.strip))
def test_literal_text_renders_as_written(text):
    assert rendered(literal(text)).strip() == text.strip()


@given(MARKUP.filter(str.strip))
def test_nothing_leaves_a_fence_or_a_code_span(text):
    assert rendered(f"{fence(text)}\n\nafter") == text.rstrip("\n") + "\n\nafter"
    assert rendered(f"({code(text)})")[1:-1].split() == text.split()


def test_a_plain_sentence_is_left_alone():
    assert literal("Use /plan off, or edit my_file.py.") == "Use /plan off, or edit my_file.py."


def test_clip_marks_the_cut_and_keeps_both_ends():
    assert clip("ab" + "x" * 100 + "uvwxyz", 8) == "ab\n[… 100 characters cut …]\nuvwxyz"


@given(name=st.text('ab "\\]>好%#', min_size=1, max_size=6), body=st.one_of(MARKUP, st.just("\n</attached_file>")))
def test_a_stored_prompt_gives_back_its_blocks(name, body):
    blocks = [
        {"type": "text", "text": "see "},
        resource(ROOT / f"f{name}", body),
        {"type": "text", "text": " and"},
        link(ROOT / f"f{name}"),
    ]
    prompt = read_prompt(SendPrompt(session_id="s", prompt=blocks).prompt, str(ROOT))
    files = stored_files([Block(type="text", text=text) for text in prompt.files])
    stored = stored_message([Block(**part.model_dump()) for part in prompt.parts], files)
    assert [
        v1.notification("s", Message("user", block, "m"), lambda heading: heading)[1]["update"]["content"]
        for block in stored
    ] == blocks


def test_a_selection_is_mentioned_with_its_lines():
    selection = {"type": "resource", "resource": {"uri": f"{(ROOT / '源.py').as_uri()}#L2:3", "text": "x"}}
    assert read_prompt(SendPrompt(session_id="s", prompt=[selection]).prompt, str(ROOT)).line == "@源.py#L2:3"


@pytest.mark.parametrize("cut", ['"a.py"', '"a.py" u', '"a.py" uri="file:///x"]', '"a.py'])
def test_a_title_names_a_link_wherever_dsh_cut_it(cut):
    assert readable(f"see [resource_link name={cut}") == "see a.py"


def test_secrets_are_found_by_name_by_shape_and_when_told(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "from-the-env")
    secrets = Secrets()
    secrets.learn(["Bearer told-to-us", "true"])
    assert (
        secrets.scrub("from-the-env sk-abcdef12 told-to-us true task-manager") == "[removed] " * 3 + "true task-manager"
    )
