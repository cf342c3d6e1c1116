// Runs the project's check or linter in a thread's sandbox: in the project, or in a scratch copy of it.
import { randomUUID } from 'node:crypto'
import { rm } from 'node:fs/promises'
import { describe } from '../link/errors.mjs'
import { emit, isBackedUp } from '../link/link.mjs'
import { Thread, threadOf } from '../live/threads.mjs'
import { appendRecord } from '../log/records.mjs'
import { service } from '../services.mjs'
import { withheld } from '../thread/secrets.mjs'
import { levelOf } from '../thread/state.mjs'
import { closeCall, currentCall, openCall, runCall } from '../tools/calls.mjs'
import { asShown } from '../tools/terminal.mjs'
import { abortable } from './stopping.mjs'

/** @import { AsyncMethod, CheckResult, CheckRun, Method } from '../link/types.js' */
/** @import { Call } from '../live/threads.mjs' */

const POLL_MS = 100
const UNSHOWN_CHARACTERS = 64_000
const LIVE_CHARACTERS = 256 * 1024

const SHELL = process.platform === 'win32' ? 'pwsh' : 'bash'

/** Shows a command's output as it comes, if it has a card and as far as that is worth it. Resolves with the end of it. */
async function follow(threadId, callId, running, kept) {
  const offsets = { stdout: 0, stderr: 0 }
  let [end, shown, unshown, wasCut] = ['', 0, '', false]
  function poll(isLast) {
    for (const stream of Object.keys(offsets)) {
      const { text, nextOffset, lossy } = running.observed[stream].readFrom(offsets[stream])
      offsets[stream] = nextOffset
      wasCut ||= lossy || end.length + text.length > kept
      end = (end + text).slice(-kept)
      unshown = (unshown + text).slice(-UNSHOWN_CHARACTERS)
    }
    if (!callId || !unshown || (!isLast && (shown > LIVE_CHARACTERS || isBackedUp()))) return
    emit(threadId, { type: 'shell-output', callId, text: unshown, cut: unshown.length === UNSHOWN_CHARACTERS })
    shown += unshown.length
    unshown = ''
  }
  const polling = setInterval(poll, POLL_MS)
  await running.done.finally(() => clearInterval(polling))
  poll(true)
  return { end, wasCut }
}

/** @type {(call: Call, run: CheckRun) => Promise<CheckResult>} */
async function execute({ thread, session, callId, signal }, { command, seconds, title, scratch, keptCharacters }) {
  try {
    const own = service('sandboxPolicy')?.resolve({ session })
    // A copy leads to the project's dependencies, so it has a sandbox even in a thread that has none.
    const mode = own?.mode === 'read-only' ? own.mode : 'workspace-write'
    const sandboxPolicy = scratch ? { ...own, mode, workspaceRoot: scratch } : own
    const workdir = scratch ?? thread.project.folders[0]
    const stdoutMaxBytes = Math.max(keptCharacters, UNSHOWN_CHARACTERS)
    const spec = service('shell').resolve({ command, workdir, signal, sandboxPolicy, stdoutMaxBytes })
    // dsh would cut the deadline down to the longest that it allows the model.
    const running = await service('shell').execute({ ...spec, timeoutMs: seconds * 1000 })
    const { end, wasCut } = await follow(thread.id, title && callId, running, keptCharacters)
    const { exitCode, timedOut, aborted } = await running.result()
    // The log keeps it, so it must hold no secret.
    const output = asShown(end, (text) => withheld(thread, text))
    return { exitCode: timedOut || aborted ? undefined : exitCode, timedOut, output, wasCut }
  } catch (error) {
    return { timedOut: false, output: describe(error) }
  }
}

const removeQuietly = (folder) => rm(folder, { recursive: true, force: true }).catch(() => {})

export const removeScratches = (/** @type {Thread} */ { work }) =>
  Promise.all(work.scratches.splice(0).map(removeQuietly))

/** @type {AsyncMethod<'runCheck'>} */
function runCheck({ threadId, run }) {
  const { command, title, ticket, forCall, scratch } = run
  const [thread, id] = [threadOf(threadId), `check-${randomUUID()}`]
  const { agent } = thread
  // A Stop waits for what is abortable. The model's call has no ticket, so the check's own id stands in.
  return abortable(thread, ticket ?? id, async (stopped) => {
    const signal = AbortSignal.any([stopped, thread.calls.get(forCall)?.signal ?? stopped])
    if (title) appendRecord(agent.session, 'check', { id, name: SHELL, command: title })
    const call = openCall(thread, { agent, name: SHELL, arguments: { command }, callId: id, signal })
    const level = scratch ? 'workspace-write' : levelOf(call.session)
    Object.assign(call, { level, scratch, isOurs: true, isTheUsers: ticket !== undefined })
    // What cannot write the project needs no snapshot.
    const running = scratch ? currentCall.run(call, execute, call, run) : runCall(call, () => execute(call, run))
    const result = await running.finally(() => closeCall(call))
    if (scratch && signal.aborted) await removeScratches(thread)
    if (title) appendRecord(agent.session, 'check-end', { id, ...result, shouldFail: run.shouldFail || undefined })
    return result
  })
}

/** @type {Method<'recordFindings'>} */
function recordFindings({ threadId, title, output }) {
  const [{ session }, id] = [threadOf(threadId).agent, `check-${randomUUID()}`]
  appendRecord(session, 'check', { id, name: SHELL, command: title })
  appendRecord(session, 'check-end', { id, exitCode: 1, timedOut: false, output })
}

/** @type {Method<'holdScratch'>} */
const holdScratch = ({ threadId, folder }) => void threadOf(threadId).work.scratches.push(folder)

export const methods = { runCheck, recordFindings, holdScratch }
