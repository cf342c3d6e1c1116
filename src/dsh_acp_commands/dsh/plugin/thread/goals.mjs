// What the Python side needs to hold a goal to its check and its budget.
import { describe } from '../link/errors.mjs'
import { emit, isBackedUp } from '../link/link.mjs'
import { tellModel } from '../log/messages.mjs'
import { appendRecord, recordIn } from '../log/records.mjs'
import { store } from '../log/storing.mjs'
import { service } from '../services.mjs'
import { asCall } from '../tools/calls.mjs'
import { signalOfProposed } from '../tools/ruling.mjs'
import { abortable } from './stopping.mjs'
import { threadOf } from './threads.mjs'

/** @import { AsyncMethod, CheckResult, Method, Params } from '../link/types.js' */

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
  const { threadId, id, command, ticket, callId } = request
  const thread = threadOf(threadId)
  const name = process.platform === 'win32' ? 'pwsh' : 'bash'
  // A Stop waits for what is abortable. The model's call has no ticket, so the check's own id stands in.
  return abortable(thread, ticket ?? id, async (stopped) => {
    const signal = AbortSignal.any([stopped, signalOfProposed(threadId, callId) ?? stopped])
    appendRecord(thread.agent.session, 'check', { id, name, command })
    const call = { agent: thread.agent, name, arguments: { command }, callId: id, signal }
    const result = await asCall(thread, call, () => execute(request, signal))
    appendRecord(thread.agent.session, 'check-end', { id, ...result })
    return result
  })
}

/** @type {Method<'budget'>} */
function budget({ threadId }) {
  const events = threadOf(threadId).agent.session.snapshotEvents()
  const { tokens, seconds } = events.findLast((event) => recordIn(event, 'budget'))?.data ?? {}
  return { tokens, seconds }
}

/** @type {AsyncMethod<'setBudget'>} */
function setBudget({ threadId, budget: { tokens, seconds } }) {
  appendRecord(threadOf(threadId).agent.session, 'budget', { tokens, seconds })
  return store(threadOf(threadId).agent)
}

/** @type {Method<'recordGoal'>} */
const recordGoal = ({ threadId, facts }) => appendRecord(threadOf(threadId).agent.session, 'goal', facts)

/** @type {Method<'tellModel'>} */
const tell = ({ threadId, text }) => tellModel(threadOf(threadId).agent, 'acp-commands-notice', text)

export const methods = { runCheck, budget, setBudget, recordGoal, tellModel: tell }
