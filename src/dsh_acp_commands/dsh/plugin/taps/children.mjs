// Corrects the environment of every command that dsh runs, in either kind of shell, and ends what one leaves behind.
import { insist, internalsOf } from '../services.mjs'
import { currentCall } from '../tools/calls.mjs'
import { corrections, NO_EDITOR, usersSearchPaths } from '../tools/environment.mjs'

const STARTERS = ['spawn', 'spawnTerminal']
// uv would try to install a scratch copy into the project's own environment.
const KEEP_DEPENDENCIES = { UV_NO_SYNC: '1' }

export function tapChildren() {
  const subprocess = insist('subprocess', internalsOf('subprocess'), STARTERS)
  for (const name of STARTERS) {
    const start = subprocess[name]
    subprocess[name] = function (spec) {
      const call = currentCall.getStore()
      // Elsewhere the sandbox's own program is looked for on this PATH, so the folders tap sets the user's inside it.
      const mayUseProject = call?.level === 'danger-full-access' || process.platform === 'win32'
      const searchPaths = mayUseProject && call && !call.ruling?.isUnderRule ? usersSearchPaths : {}
      const names = call?.thread.surroundings?.variables ?? []
      const letThrough = Object.fromEntries(names.map((each) => [each, process.env[each]]))
      const own = { ...corrections(), ...NO_EDITOR, ...searchPaths, ...(call?.scratch && KEEP_DEPENDENCIES) }
      const started = start.call(this, { ...spec, env: { ...letThrough, ...own, ...spec.env } })
      // The other sandboxes see to this themselves. Seatbelt's profile is its second argument.
      const isUnderSeatbelt = spec.argv?.[1] === '-p' && spec.argv[2]?.startsWith('(version ')
      if (name === 'spawn' && isUnderSeatbelt) started.done.finally(() => started.terminate()).catch(() => {})
      return started
    }
  }
}
