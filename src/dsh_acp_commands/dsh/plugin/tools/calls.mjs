// Tells the Python side when each tool call starts and ends, so that it can record what the call changed.
import { AsyncLocalStorage } from 'node:async_hooks'
import { ask } from '../link/link.mjs'
import { on, onLogged, service } from '../services.mjs'
import { perThread, threads, threadServedBy } from '../thread/threads.mjs'

/** @import { Thread } from '../thread/threads.mjs' */
/**
 * `place` is where the thread's turn starts in its log. `session` can be a subagent's.
 * @typedef {Readonly<{
 *   thread: Thread,
 *   session: import('../services.mjs').Session,
 *   number: number,
 *   place: number,
 *   name: string,
 *   input: any,
 *   callId: string,
 *   signal: AbortSignal,
 * }>} Call
 */

/** @type {AsyncLocalStorage<Call>} */
export const currentCall = new AsyncLocalStorage()

const historyOf = perThread(() => ({ turnStart: /** @type {number | undefined} */ (undefined), tools: new Set() }))
const fileTools = new Set()
const awaited = new WeakSet()
/** Each running job, by its id: the call that started it, and what to do when it ends. */
const jobs = new Map()
let lastCall = 0

const hadCalls = perThread(({ agent }) => agent.session.snapshotEvents().some(({ type }) => type === 'tool/call'))

const turnStartOf = (/** @type {Thread} */ thread) => historyOf(thread).turnStart ?? thread.agent.session.seq

export const hasCalledTools = (/** @type {Thread} */ thread) => historyOf(thread).tools.size > 0 || hadCalls(thread)
export const toolsCalled = (/** @type {Thread} */ thread) => [...historyOf(thread).tools]

/** A tap reports each write of these tools, so their calls need no scan of the project. */
export const reportFileByFile = (names) => names.forEach((name) => fileTools.add(name))

export const awaitEndOf = (/** @type {Call} */ call) => void awaited.add(call)

/**
 * The question has been sent, whatever the signal. Stop only ends the wait.
 * @type {<Answer>(answer: Promise<Answer>, signal: AbortSignal) => Promise<Answer | undefined>}
 */
function unlessStopped(answer, signal) {
  return new Promise((resolve) => {
    const stop = () => resolve(undefined)
    signal.addEventListener('abort', stop)
    if (signal.aborted) stop()
    answer.then(resolve).finally(() => signal.removeEventListener('abort', stop))
  })
}

async function begin(/** @type {Call} */ call) {
  const { thread, session, number, place, name, input, signal } = call
  if (fileTools.has(name)) return
  const text = (value) => (typeof value === 'string' ? value.slice(0, 10_000) : undefined)
  // A call that asks for more access either gets it or does not run.
  const sandbox =
    (input?.justification && text(input.sandbox_permissions)) || service('sandboxPolicy')?.resolve({ session }).mode
  const asking = ask(thread.id, 'call-starting', { call: number, place, name, command: text(input?.command), sandbox })
  if ((await unlessStopped(asking, signal)) !== false) awaitEndOf(call)
}

async function end(/** @type {Call} */ call) {
  if (!awaited.delete(call)) return
  const { thread, session, number, callId, signal } = call
  const report = (goesOn) => ask(thread.id, 'call-ended', { call: number, wasStopped: signal.aborted, goesOn })
  const job = [...jobs.values()].find((each) => each.owner === session.id && each.callId === callId && !each.onEnd)
  if (job) job.onEnd = () => report(false)
  await unlessStopped(report(Boolean(job)), signal)
}

/**
 * What the user saves while a call waits for approval is not that call's work.
 * @type {<Answer>(wait: () => Promise<Answer>) => Promise<Answer>}
 */
export async function paused(wait) {
  const call = currentCall.getStore()
  if (!awaited.has(call)) return wait()
  await end(call)
  return wait().finally(() => begin(call))
}

/** @type {<Result>(thread: Thread, execution: any, run: () => Promise<Result>) => Promise<Result>} */
export async function asCall(thread, { agent, name, arguments: input, callId, signal }, run) {
  historyOf(thread).tools.add(name)
  const place = turnStartOf(thread)
  const call = Object.freeze({ thread, session: agent.session, number: ++lastCall, place, name, input, callId, signal })
  await begin(call)
  return currentCall.run(call, async () => run()).finally(() => end(call))
}

export function watch() {
  onLogged(({ id }, { type, seq, data }) => {
    if (type === 'job/registered') jobs.set(`${id} ${data.jobId}`, { owner: id, callId: data.toolCall?.callId })
    if (type === 'job/settled') jobs.get(`${id} ${data.jobId}`)?.onEnd?.()
    if (type === 'job/settled') jobs.delete(`${id} ${data.jobId}`)
    if (type === 'turn/start' && threads.has(id)) historyOf(threads.get(id)).turnStart = seq
  })

  on('tools/execute', (execution, next) => {
    const thread = threadServedBy(execution.agent?.session)
    return thread ? asCall(thread, execution, next) : next()
  })
}
