// dsh's sandbox has one writable folder a thread, fixed when the thread is made. This gives it the project's folders,
// those that the user has opened, caches of its own, and the same temporary folder as the file tools have.
// Whatever is not found stays as dsh has it, so the sandbox can only be too tight.
import { mkdirSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { attempt } from '../link/errors.mjs'
import { holds } from '../link/paths.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { insist, internalsOf, service } from '../services.mjs'
import { currentCall } from '../tools/calls.mjs'
import { CLOSURES, GIT_SHARING, GRANTS, MASKS, withGpus, withoutGrantsAbove } from '../tools/confinement.mjs'
import { usersSearchPaths } from '../tools/environment.mjs'
import { allowReadOnlyCalls } from '../tools/ruling.mjs'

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

/** Plan mode can write in the sandbox's own cache and nowhere else, which is enough to run tests. */
function cacheForPlanning(policy) {
  const isPlanning = policy?.mode === 'read-only' && currentCall.getStore()?.ruling?.onlyReads
  return isPlanning ? threadUnder(policy)?.surroundings?.sandbox.cache : undefined
}

/** A later word overrides an earlier one. */
function opened(runner, argv, policy) {
  const thread = threadWriting(policy)
  const { shared = [], closed = [] } = thread?.surroundings?.sandbox ?? {}
  const cache = cacheForPlanning(policy)
  let folders = cache ? [cache] : moreFolders(policy)
  if (runner === 'bwrap' && thread?.surroundings) argv = sharingTemporary(argv, thread.surroundings.sandbox)
  if (runner in GIT_SHARING && shared.length > 0 && !isInScratch()) {
    argv = shared.reduce(GIT_SHARING[runner], argv)
    folders = [policy.workspaceRoot, ...folders] // A worktree can lie inside its bare repository.
  }
  if (runner in GRANTS) argv = folders.reduce(GRANTS[runner], argv)
  const toClose = isInScratch() ? (thread?.project.folders ?? []) : closed
  if (runner in CLOSURES) argv = toClose.reduce(CLOSURES[runner], argv)
  if (runner === 'landlock' && isInScratch()) argv = toClose.reduce(withoutGrantsAbove, argv)
  return withGpus(runner, argv)
}

function variablesFor(policy) {
  const cache = cacheForPlanning(policy)
  const { environment } = (cache ? threadUnder(policy) : threadWriting(policy))?.surroundings?.sandbox ?? {}
  const temporary = cache && join(cache, 'tmp')
  if (temporary) attempt(() => mkdirSync(temporary))
  return { ...(process.platform !== 'win32' && usersSearchPaths), ...environment, ...(temporary && { TMPDIR: temporary }) }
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
    const { onlyReads, liftsSandbox } = currentCall.getStore()?.ruling ?? {}
    const mode = onlyReads ? 'read-only' : liftsSandbox && 'danger-full-access'
    const ruled = mode && !request?.mode && { mode }
    return { ...policy, ...(moved && { workspaceRoot: thread.project.folders[0] }), ...ruled }
  }

  fs.checkedTarget = function (target, policy) {
    const orIn = (check, workspaceRoot) =>
      check.catch(() => checkedTarget.call(this, target, { ...policy, workspaceRoot }))
    return moreFolders(policy).reduce(orIn, checkedTarget.call(this, target, policy))
  }

  sandbox.runnerArgv = function (runner, policy) {
    const narrowed = opened(runner, runnerArgv.call(this, runner, policy), policy)
    const { masked = [], standIns = {} } = threadUnder(policy)?.surroundings?.sandbox ?? {}
    const copies = Object.entries(runner === 'bwrap' ? standIns : {})
    const whole = [...narrowed, ...copies.flatMap(([path, copy]) => ['--ro-bind-try', copy, path])]
    return masked.reduce((words, path) => attempt(() => MASKS[runner](words, path)) ?? words, whole)
  }

  // The variables are set inside the sandbox, so nothing outside it ever uses those caches.
  sandbox.confine = function (argv, policy, signal) {
    const variables = Object.entries(variablesFor(policy))
    const setting = variables.length > 0 ? ['/usr/bin/env', ...variables.map((pair) => pair.join('='))] : []
    return confine.call(this, [...setting, ...argv], policy, signal)
  }

  allowReadOnlyCalls((mode) => attempt(() => sandbox.selectRunner(mode).runner))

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
