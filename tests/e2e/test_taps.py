"""A tap that does not find what it wraps costs its own feature alone."""

import json
import sys

import pytest

from rig.client import taking_back_all
from rig.model import edit, shell
from rig.platforms import needs_sandbox

LACKS_A_MEMBER = """export const inject = ['sandbox']
export function apply(ctx) {
  const sandbox = ctx.sandbox[Symbol.for('cordis.original')]
  const { runnerArgv, confine } = sandbox
  sandbox.runnerArgv = null
  const whole = Object.create(sandbox, { runnerArgv: { value: runnerArgv } })
  sandbox.confine = (...inputs) => confine.apply(whole, inputs)
}"""
HAS_A_NEW_WAY_TO_WRITE = """export const inject = ['fs']
export function apply(ctx) {
  Object.getPrototypeOf(ctx.fs[Symbol.for('cordis.original')]).moveFile = () => {}
}"""


@pytest.fixture
def flags(shared):
    return shared.plugin_flags(LACKS_A_MEMBER, HAS_A_NEW_WAY_TO_WRITE)


def test_doctor_names_the_taps_that_are_off_and_no_other(shared, flags):
    checks = json.loads(shared.run(*flags, "doctor", "--json").stdout)["checks"]
    (taps,) = (check for check in checks if check["name"] == "taps")
    assert taps["status"] == "warning" and taps["detail"] == (
        "off, with their features: files (dsh may write files by a way that we do not know: fs.moveFile), "
        + "landlock (dsh lacks sandbox.runnerArgv), " * (sys.platform == "linux")
        + "folders (dsh lacks sandbox.runnerArgv)"
    )


def test_an_edit_still_works_and_is_taken_back(lend, flags, model, work):
    (work / "a").write_text("old")
    model.script(*edit("a", "old", "new"))
    thread = taking_back_all(lend(*flags).new())
    thread.prompt("go")
    assert (work / "a").read_text() == "new" and "`a`" in thread.prompt("/undo").text
    assert (work / "a").read_text() == "old"


@needs_sandbox
def test_the_sandbox_is_then_only_too_tight(shared, lend, flags, model, work):
    other = shared.new_project()
    model.script([shell(f"touch b '{other}/c'")])
    lend(*flags).new(additionalDirectories=[str(other)]).prompt("go")
    assert (work / "b").exists() and not (other / "c").exists()
