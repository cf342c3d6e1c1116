// dsh's sandbox has one writable folder a thread, fixed when the thread is made. This gives it the project's folders.
// Whatever is not found stays as dsh has it, so the sandbox can only be too tight.
import { realpathSync } from 'node:fs'
import { attempt } from '../link/errors.mjs'
import { insist, internalsOf, service } from '../services.mjs'
import { holds } from '../thread/paths.mjs'
import { hasMoved } from '../thread/project.mjs'
import { threadServedBy } from '../thread/threads.mjs'

const seatbeltText = (path) => `"${path.replace(/[\\"]/g, '\\$&')}"`
const GRANTS = {
  bwrap: (argv, folder) => [...argv, '--bind-try', folder, folder],
  landlock: (argv, folder) => [...argv, '--rw', folder],
  seatbelt: (argv, folder) => [
    ...argv.slice(0, -1),
    `${argv.at(-1)} (allow file-write* (subpath ${seatbeltText(folder)}))`,
  ],
}

function moreFolders(policy) {
  if (policy?.mode !== 'workspace-write') return []
  const folders = threadServedBy(service('sessions').get(policy.sessionId))?.project.folders.slice(1) ?? []
  // One that has been replaced by a link would open up wherever that leads.
  return folders.filter((folder) => attempt(() => realpathSync.native(folder)) === folder)
}

export function tapFolders() {
  const policies = insist('sandboxPolicy', internalsOf('sandboxPolicy'), ['resolve'])
  const fs = insist('fs', internalsOf('fs'), ['checkedTarget'])
  const sandbox = insist('sandbox', internalsOf('sandbox'), ['runnerArgv'])
  const shell = insist('shell', internalsOf('shell'), ['execute'])
  const [{ resolve }, { checkedTarget }, { runnerArgv }, { execute }] = [policies, fs, sandbox, shell]

  policies.resolve = function (request) {
    const policy = resolve.call(this, request)
    const thread = threadServedBy(request?.session)
    const moved = hasMoved(thread) && request.session.header.cwd === thread.agent.session.header.cwd
    return moved ? { ...policy, workspaceRoot: thread.project.folders[0] } : policy
  }

  fs.checkedTarget = function (target, policy) {
    const orIn = (check, workspaceRoot) =>
      check.catch(() => checkedTarget.call(this, target, { ...policy, workspaceRoot }))
    return moreFolders(policy).reduce(orIn, checkedTarget.call(this, target, policy))
  }

  sandbox.runnerArgv = function (runner, policy) {
    const argv = runnerArgv.call(this, runner, policy)
    return runner in GRANTS ? moreFolders(policy).reduce(GRANTS[runner], argv) : argv
  }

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
