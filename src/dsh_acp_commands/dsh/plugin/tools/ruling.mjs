// Has the Python side rule on each call before it runs.
import { realpathSync, statSync } from 'node:fs'
import { isAbsolute, sep } from 'node:path'
import { attempt } from '../link/errors.mjs'
import { ask } from '../link/link.mjs'
import { on, service } from '../services.mjs'
import { cwdOf } from '../thread/state.mjs'
import { threadServedBy } from '../thread/threads.mjs'
import { currentCall } from './calls.mjs'

const proposed = new Map()
/** By a call's arguments, the folder in which it may have the access that it asks for. */
const grants = new WeakMap()

const text = (value) => (typeof value === 'string' ? value : undefined)

export const signalOfProposed = (agentId, callId) => proposed.get(`${agentId} ${callId}`)

/** Where a call would really run. If the working folder has gone, dsh falls back to the project's, and only after it asks. */
export function realFolder(session, input) {
  const base = attempt(() => statSync(cwdOf(session)).isDirectory()) ? cwdOf(session) : session.header.cwd
  const workdir = text(input?.workdir) ?? ''
  const folder = isAbsolute(workdir) ? workdir : `${base}${sep}${workdir}`
  return attempt(() => realpathSync.native(folder)) ?? ''
}

/** For dsh's own question about the call that is running. A hook of the user's asks about other things. */
export function isGranted({ callId, reason }) {
  const call = currentCall.getStore()
  if (!call || call.callId !== callId || !reason?.includes(call.input?.sandbox_permissions)) return false
  return grants.get(call.input) === realFolder(call.session, call.input)
}

export function watch() {
  on('tools/pre-execute', async ({ agent, name, arguments: input, callId, signal }, next) => {
    const thread = threadServedBy(agent?.session)
    if (!thread) return next()
    const folder = realFolder(agent.session, input)
    proposed.set(`${agent.id} ${callId}`, signal)
    const ruling = await ask(
      thread.id,
      'call-proposed',
      {
        agent: agent.id,
        callId,
        name,
        command: text(input?.command),
        folder,
        sandbox: service('sandboxPolicy')?.resolve({ session: agent.session }).mode,
        wantedSandbox: text(input?.sandbox_permissions),
        justification: text(input?.justification),
        action: text(input?.action),
      },
      signal,
    )
    proposed.delete(`${agent.id} ${callId}`)
    // dsh ends a call that has been stopped by itself. Any other that got no ruling must not run.
    if (!ruling) return signal.aborted ? next() : { kind: 'deny', reason: 'The editor could not judge this call.' }
    if (ruling.denial) return { kind: 'deny', reason: ruling.denial }
    if (ruling.mayEscalate) grants.set(input, folder)
    return next()
  })
}
