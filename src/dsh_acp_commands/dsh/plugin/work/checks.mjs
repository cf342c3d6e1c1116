// Runs the project's check in a thread's sandbox, on a card of its own.
import { describe } from '../link/errors.mjs'
import { emit, isBackedUp } from '../link/link.mjs'
import { threadOf } from '../live/threads.mjs'
import { appendRecord } from '../log/records.mjs'
import { service } from '../services.mjs'
import { levelOf } from '../thread/state.mjs'
import { closeCall, openCall, runCall } from '../tools/calls.mjs'
import { abortable } from './stopping.mjs'

/** @import { AsyncMethod, CheckResult, Params } from '../link/types.js' */

const POLL_MS = 100
const KEPT_CHARACTERS = 32_000
const LIVE_CHARACTERS = 256 * 1024

/** Shows a command's output as it comes, as far as that is worth it. Resolves with the end of it. */
async function follow(threadId, callId, running) {
  const offsets = { stdout: 0, stderr: 0 }
  let [end, shown, unshown] = ['', 0, '']
  function poll(isLast) {
    for (const stream of Object.keys(offsets)) {
      const { text, nextOffset } = running.observed[stream].readFrom(offsets[stream])
      offsets[stream] = nextOffset
      end = (end + text).slice(-KEPT_CHARACTERS)
      unshown = (unshown + text).slice(-2 * KEPT_CHARACTERS)
    }
    if (!unshown || (!isLast && (shown > LIVE_CHARACTERS || isBackedUp()))) return
    emit(threadId, { type: 'shell-output', callId, text: unshown, cut: unshown.length === 2 * KEPT_CHARACTERS })
    shown += unshown.length
    unshown = ''
  }
  const polling = setInterval(poll, POLL_MS)
  await running.done.finally(() => clearInterval(polling))
  poll(true)
  return end
}

/** @type {(request: Params<'runCheck'>, signal: AbortSignal) => Promise<CheckResult>} */
async function execute({ threadId, id, command, seconds }, signal) {
  const { agent, project } = threadOf(threadId)
  try {
    const sandboxPolicy = service('sandboxPolicy')?.resolve({ session: agent.session })
    const spec = service('shell').resolve({ command, workdir: project.folders[0], signal, sandboxPolicy })
    // dsh would cut the deadline down to the longest that it allows the model.
    const running = await service('shell').execute({ ...spec, timeoutMs: seconds * 1000 })
    const output = await follow(threadId, id, running)
    const { exitCode, timedOut, aborted } = await running.result()
    return { exitCode: timedOut || aborted ? undefined : exitCode, timedOut, output }
  } catch (error) {
    return { timedOut: false, output: describe(error) }
  }
}

/** @type {AsyncMethod<'runCheck'>} */
function runCheck(request) {
  const { threadId, id, command, ticket, forCall } = request
  const thread = threadOf(threadId)
  const name = process.platform === 'win32' ? 'pwsh' : 'bash'
  // A Stop waits for what is abortable. The model's call has no ticket, so the check's own id stands in.
  return abortable(thread, ticket ?? id, async (stopped) => {
    const signal = AbortSignal.any([stopped, thread.calls.get(forCall)?.signal ?? stopped])
    appendRecord(thread.agent.session, 'check', { id, name, command })
    const call = openCall(thread, { agent: thread.agent, name, arguments: { command }, callId: id, signal })
    Object.assign(call, { level: levelOf(call.session), isTheUsers: typeof ticket === 'number' })
    const result = await runCall(call, () => execute(request, signal)).finally(() => closeCall(call))
    appendRecord(thread.agent.session, 'check-end', { id, ...result })
    return result
  })
}

export const methods = { runCheck }
