// Corrects the environment of every command that dsh runs, in either kind of shell, and ends what one leaves behind.
import { insist, internalsOf } from '../services.mjs'
import { currentCall } from '../tools/calls.mjs'
import { corrections, NO_EDITOR, usersSearchPaths } from '../tools/environment.mjs'

const STARTERS = ['spawn', 'spawnTerminal']
// uv would try to install a scratch copy into the project's own environment.
const KEEP_DEPENDENCIES = { UV_NO_SYNC: '1' }

// dsh gives a command sockets, on which Linux cannot open /dev/stderr. Each `cat` is an orphan, so no sandbox ends it.
const THROUGH_PIPES = 'exec 3> >(cat <&0 &) 4> >(exec 3>&-; cat <&0 >&2 &); wait $!; exec "$@" >&3 2>&4 3>&- 4>&-'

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
      const needsPipes = process.platform === 'linux' && name === 'spawn' && call?.name === 'bash' && !spec.stdio?.control
      const argv = needsPipes ? ['bash', '-pc', THROUGH_PIPES, 'bash', ...spec.argv] : spec.argv
      const started = start.call(this, { ...spec, argv, env: { ...letThrough, ...own, ...spec.env } })
      // The other sandboxes see to this themselves. Seatbelt's profile is its second argument.
      const isUnderSeatbelt = spec.argv?.[1] === '-p' && spec.argv[2]?.startsWith('(version ')
      if (name === 'spawn' && isUnderSeatbelt) started.done.finally(() => started.terminate()).catch(() => {})
      return started
    }
  }
}
