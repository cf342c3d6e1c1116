// dsh's sandbox has one writable folder a thread, fixed when the thread is made. This gives it the project's folders,
// those that the user has opened, caches of its own, and the same temporary folder as the file tools have.
// Whatever is not found stays as dsh has it, so the sandbox can only be too tight.
import { realpathSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { attempt } from '../link/errors.mjs'
import { holds } from '../link/paths.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { insist, internalsOf, service } from '../services.mjs'
import { currentCall } from '../tools/calls.mjs'
import { usersSearchPaths } from '../tools/environment.mjs'
import { allowReadOnlyCalls } from '../tools/ruling.mjs'

const seatbeltText = (path) => `"${path.replace(/[\\"]/g, '\\$&')}"`
const GRANTS = {
  bwrap: (argv, folder) => [...argv, '--bind-try', folder, folder],
  landlock: (argv, folder) => [...argv, '--rw', folder],
  seatbelt: (argv, folder) => [
    ...argv.slice(0, -1),
    `${argv.at(-1)} (allow file-write* (subpath ${seatbeltText(folder)}))`,
  ],
}

// Landlock and Windows cannot hide a file.
const MASKS = {
  bwrap: (argv, path) => [...argv, ...(statSync(path).isDirectory() ? ['--tmpfs'] : ['--ro-bind', '/dev/null']), path],
  seatbelt: (argv, path) => [...argv.slice(0, -1), `${argv.at(-1)} (deny file-read* (subpath ${seatbeltText(path)}))`],
}

// Nor can they close a part of a folder that is open.
const CLOSURES = {
  bwrap: (argv, path) => [...argv, '--ro-bind-try', path, path],
  seatbelt: (argv, path) => [...argv.slice(0, -1), `${argv.at(-1)} (deny file-write* (subpath ${seatbeltText(path)}))`],
  landlock: (argv, path) => {
    const opensIt = (at) => argv[at] === '--rw' && holds(argv[at + 1], path)
    return isInScratch() ? argv.filter((_, at) => !opensIt(at) && !opensIt(at - 1)) : argv
  },
}

const threadUnder = (policy) => threadServedBy(service('sessions').get(policy?.sessionId))
const threadWriting = (policy) => (policy?.mode === 'workspace-write' ? threadUnder(policy) : undefined)

const isInScratch = () => Boolean(currentCall.getStore()?.scratch)

/** bubblewrap would give each command an empty /tmp of its own. */
function sharingTemporary(argv, { readOnly }) {
  const at = argv.findIndex((word, index) => word === '--tmpfs' && argv[index + 1] === '/tmp')
  const shared = [...new Set(['/tmp', tmpdir()])]
  const guarded = readOnly.filter((folder) => shared.some((each) => holds(each, folder)))
  const mounts = [
    ...shared.flatMap((each) => ['--bind-try', each, each]),
    ...guarded.flatMap((each) => ['--ro-bind-try', each, each]),
  ]
  return at < 0 ? argv : argv.toSpliced(at, 2, ...mounts)
}

function moreFolders(policy) {
  const thread = threadWriting(policy)
  if (!thread) return []
  const { writable = [], ofProject = [] } = thread.surroundings?.sandbox ?? {}
  const own = [...thread.project.folders, ...ofProject]
  const isApart = (folder) => own.every((each) => !holds(each, folder) && !holds(folder, each))
  const folders = isInScratch() ? writable.filter(isApart) : [...own.slice(1), ...writable]
  // One that has been replaced by a link would open up wherever that leads.
  return folders.filter((folder) => attempt(() => realpathSync.native(folder)) === folder)
}

export function tapFolders() {
  const policies = insist('sandboxPolicy', internalsOf('sandboxPolicy'), ['resolve'])
  const fs = insist('fs', internalsOf('fs'), ['checkedTarget'])
  const sandbox = insist('sandbox', internalsOf('sandbox'), ['runnerArgv', 'confine'])
  const shell = insist('shell', internalsOf('shell'), ['execute'])
  const [{ resolve }, { checkedTarget }, { runnerArgv, confine }, { execute }] = [policies, fs, sandbox, shell]

  policies.resolve = function (request) {
    const policy = resolve.call(this, request)
    const thread = threadServedBy(request?.session)
    const moved = thread?.hasMoved && request.session.header.cwd === thread.agent.session.header.cwd
    const narrowed = currentCall.getStore()?.ruling?.onlyReads && !request?.mode && { mode: 'read-only' }
    return { ...policy, ...(moved && { workspaceRoot: thread.project.folders[0] }), ...narrowed }
  }

  fs.checkedTarget = function (target, policy) {
    const orIn = (check, workspaceRoot) =>
      check.catch(() => checkedTarget.call(this, target, { ...policy, workspaceRoot }))
    return moreFolders(policy).reduce(orIn, checkedTarget.call(this, target, policy))
  }

  sandbox.runnerArgv = function (runner, policy) {
    const [own, thread] = [runnerArgv.call(this, runner, policy), threadWriting(policy)]
    const argv = runner === 'bwrap' && thread?.surroundings ? sharingTemporary(own, thread.surroundings.sandbox) : own
    const granted = runner in GRANTS ? moreFolders(policy).reduce(GRANTS[runner], argv) : argv
    const { masked = [], standIns = {} } = threadUnder(policy)?.surroundings?.sandbox ?? {}
    const closed = (isInScratch() ? thread?.project.folders : thread?.surroundings?.sandbox.closed) ?? []
    const narrowed = runner in CLOSURES ? closed.reduce(CLOSURES[runner], granted) : granted
    const copies = Object.entries(runner === 'bwrap' ? standIns : {})
    const whole = [...narrowed, ...copies.flatMap(([path, copy]) => ['--ro-bind-try', copy, path])]
    return masked.reduce((words, path) => attempt(() => MASKS[runner](words, path)) ?? words, whole)
  }

  // The variables are set inside the sandbox, so nothing outside it ever uses those caches.
  sandbox.confine = function (argv, policy, signal) {
    const searchPaths = process.platform === 'win32' ? {} : usersSearchPaths
    const { environment } = threadWriting(policy)?.surroundings?.sandbox ?? {}
    const variables = Object.entries({ ...searchPaths, ...environment })
    const setting = variables.length > 0 ? ['/usr/bin/env', ...variables.map((pair) => pair.join('='))] : []
    return confine.call(this, [...setting, ...argv], policy, signal)
  }

  allowReadOnlyCalls()

  // On Windows a command can have only one, so it gets the one that it runs in.
  if (process.platform !== 'win32') return
  shell.execute = function (spec) {
    const workspaceRoot = moreFolders(spec.sandboxPolicy).find((folder) => holds(folder, spec.workdir))
    return execute.call(
      this,
      workspaceRoot ? { ...spec, sandboxPolicy: { ...spec.sandboxPolicy, workspaceRoot } } : spec,
    )
  }
}
