"""A tap that does not find what it wraps costs its own feature alone."""

import json

from rig.model import edit, shell
from rig.platforms import needs_bash


@needs_bash
def test_doctor_names_a_tap_that_is_off_and_the_rest_works(world):
    world.plugin("""export const inject = ['sandbox']
    export function apply(ctx) {
      const sandbox = ctx.sandbox[Symbol.for('cordis.original')]
      const { runnerArgv, confine } = sandbox
      sandbox.runnerArgv = null
      const whole = Object.create(sandbox, { runnerArgv: { value: runnerArgv } })
      sandbox.confine = (...inputs) => confine.apply(whole, inputs)
    }""")
    (taps,) = (check for check in json.loads(world.run("doctor", "--json").stdout)["checks"] if check["name"] == "taps")
    assert taps["detail"] == "off, with their features: folders (dsh lacks sandbox.runnerArgv)"
    (world.work / "a").write_text("old")
    world.model.script(*edit("a", "old", "new"), [shell("touch b ../home/c")])
    world.connect().new(additionalDirectories=[str(world.home)]).prompt("go")
    assert (world.work / "a").read_text() == "new" and (world.work / "b").exists() and not (world.home / "c").exists()


def test_a_way_to_write_that_the_files_tap_does_not_know_turns_it_off(world):
    world.plugin("""export const inject = ['fs']
    export function apply(ctx) {
      Object.getPrototypeOf(ctx.fs[Symbol.for('cordis.original')]).moveFile = () => {}
    }""")
    (taps,) = (check for check in json.loads(world.run("doctor", "--json").stdout)["checks"] if check["name"] == "taps")
    assert taps["status"] == "warning" and "files (" in taps["detail"] and "fs.moveFile" in taps["detail"]
    (world.work / "a").write_text("old")
    world.model.script(*edit("a", "old", "new"))
    thread = world.open()
    thread.prompt("go")
    assert (world.work / "a").read_text() == "new" and "`a`" in thread.prompt("/undo").text
    assert (world.work / "a").read_text() == "old"
