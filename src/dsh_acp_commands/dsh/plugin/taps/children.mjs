// Corrects the environment of every command that dsh runs, in either kind of shell.
import { insist, internalsOf } from '../services.mjs'
import { corrections, NO_EDITOR } from '../tools/environment.mjs'

const STARTERS = ['spawn', 'spawnTerminal']

export function tapChildren() {
  const subprocess = insist('subprocess', internalsOf('subprocess'), STARTERS)
  for (const name of STARTERS) {
    const start = subprocess[name]
    subprocess[name] = function (spec) {
      return start.call(this, { ...spec, env: { ...corrections(), ...NO_EDITOR, ...spec.env } })
    }
  }
}
