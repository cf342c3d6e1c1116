"""A tap that does not find what it wraps costs its own feature alone."""

import json

from rig.model import edit, shell
from rig.samples import posix_only


@posix_only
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
