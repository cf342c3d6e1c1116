// dsh falls back on Landlock where bubblewrap is missing or refused, but its wheel lacks the program for that.
import { spawnSync } from 'node:child_process'
import { tmpdir } from 'node:os'
import { insist, internalsOf } from '../services.mjs'

const PROBE_MS = 10_000
// bubblewrap gives each command devices of its own.
const DEVICES = ['/dev/zero', '/dev/full', '/dev/tty', '/dev/ptmx', '/dev/pts', '/dev/shm']

export function tapLandlock({ landlock: [program, ...words] }) {
  if (process.platform !== 'linux') return
  const sandbox = insist('sandbox', internalsOf('sandbox'), ['internals', 'runnerArgv'])
  if (sandbox.internals.landlockLauncher) return // A plugin of the user's has named one.
  const { runnerArgv } = sandbox
  sandbox.internals.landlockLauncher = program
  sandbox.internals.probeLandlock = () => {
    const { status, stdout } = spawnSync(program, [...words, '--probe'], { timeout: PROBE_MS, encoding: 'utf8' })
    return status !== 0 ? 'unusable' : stdout.startsWith('fully') ? 'full' : 'partial'
  }
  sandbox.runnerArgv = function (runner, policy) {
    const argv = runnerArgv.call(this, runner, policy)
    if (runner !== 'landlock') return argv
    const writable = [...DEVICES, ...(policy.mode === 'workspace-write' ? [tmpdir()] : [])]
    return [program, ...words, ...argv.slice(1), ...writable.flatMap((path) => ['--rw', path])]
  }
}
