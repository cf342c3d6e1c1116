// Tells the Python side when each tool call starts and ends, so that it can record what the call changed.
import { AsyncLocalStorage } from 'node:async_hooks'
import { ask } from '../link/link.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { on, onLogged } from '../services.mjs'

/** @import { Call, Thread } from '../live/threads.mjs' */
/** @import { Logged } from '../services.mjs' */

/** @type {AsyncLocalStorage<Call>} */
export const currentCall = new AsyncLocalStorage()

const fileTools = new Set()
let lastCall = 0

/** @type {(thread: Thread, execution: any) => Call} */
export function openCall(thread, execution) {
  const { agent, name, arguments: input, callId, signal } = execution
  const [number, place] = [++lastCall, thread.turn.start ?? thread.agent.session.seq]
  const call = { thread, session: agent.session, execution, number, place, name, input, callId, signal }
  thread.calls.set(number, call)
  return call
}

export const closeCall = (/** @type {Call | undefined} */ call) => void call?.thread.calls.delete(call.number)

export const callOf = (execution) =>
  [...(threadServedBy(execution.agent?.session)?.calls.values() ?? [])].find((call) => call.execution === execution)

/** A tap reports each write of these tools, so their calls need no scan of the project. */
export const reportFileByFile = (names) => names.forEach((name) => fileTools.add(name))

/**
 * The question has been sent, whatever the signal. Stop only ends the wait.
 * @type {<Answer>(answer: Promise<Answer>, signal: AbortSignal) => Promise<Answer | undefined>}
 */
export function unlessStopped(answer, signal) {
  return new Promise((resolve) => {
    const stop = () => resolve(undefined)
    signal.addEventListener('abort', stop)
    if (signal.aborted) stop()
    answer.then(resolve).finally(() => signal.removeEventListener('abort', stop))
  })
}

async function begin(/** @type {Call} */ call) {
  const { thread, number, place, name, input, level, ruling, signal, isOurs, isTheUsers } = call
  // dsh fails a call whose wider access was refused, before it does anything.
  if (fileTools.has(name) || (ruling?.escalation && ruling.escalation !== 'allowed-once')) return
  const command = typeof input?.command === 'string' ? input.command.slice(0, 10_000) : undefined
  const facts = { call: number, place, agent: call.session.id, name, command, level, isOurs, isTheUsers }
  const asking = ask(thread.id, 'call-starting', facts)
  const start = await unlessStopped(asking, signal)
  call.refusal = start?.refusal
  call.isEndAwaited = start?.awaitsEnd !== false
}

async function end(/** @type {Call} */ call) {
  if (!call.isEndAwaited) return
  call.isEndAwaited = false
  const { thread, number, signal } = call
  const report = (goesOn) => ask(thread.id, 'call-ended', { call: number, wasStopped: signal.aborted, goesOn })
  const job = [...thread.jobs.values()].find((each) => each.call === call)
  if (job) job.onEnd = () => report(false)
  if (job) thread.levelOfJob.set(job.id, call.level)
  await unlessStopped(report(Boolean(job)), signal)
}

/**
 * What the user saves while a call waits for approval is not that call's work.
 * @type {<Answer>(wait: () => Promise<Answer>) => Promise<Answer>}
 */
export async function paused(wait) {
  const call = currentCall.getStore()
  if (!call?.isEndAwaited) return wait()
  await end(call)
  return wait().finally(() => begin(call))
}

/** @type {<Result>(call: Call, run: () => Promise<Result>) => Promise<Result>} */
export async function runCall(call, run) {
  const { thread } = call
  thread.toolsCalled.add(call.name)
  thread.hasCalledTools = true
  await (call.beginning ??= begin(call))
  if (call.refusal) throw new Error(call.refusal)
  return currentCall.run(call, async () => run()).finally(() => end(call))
}

/** dsh stores its log before each call, and the snapshot is taken meanwhile. */
async function beginEarly(execution, next) {
  const call = callOf(execution)
  if (!call) return next()
  call.beginning = begin(call)
  try {
    return await next()
  } finally {
    await call.beginning
    await end(call) // If it was stopped before it ran, nothing else reports its end.
  }
}

function followJobs(/** @type {Thread} */ { calls, jobs }, session, /** @type {Logged} */ { type, data }) {
  if (type === 'job/registered') {
    const call = [...calls.values()].findLast(
      (each) => each.session === session && each.callId === data.toolCall?.callId,
    )
    if (call) jobs.set(data.jobId, { id: data.jobId, call, offset: 0, sampledMs: 0 })
  } else if (type === 'job/settled') {
    jobs.get(data.jobId)?.onEnd?.()
    // dsh tells of its last output just after this.
    queueMicrotask(() => jobs.delete(data.jobId))
  }
}

export function watch() {
  onLogged((session, event) => threadServedBy(session) && followJobs(threadServedBy(session), session, event))
  on('tools/execute', beginEarly, { prepend: true })
  on('tools/execute', (execution, next) => {
    const call = callOf(execution)
    // dsh refuses a call that asks for access which it already has.
    if (call?.ruling?.needsNoMoreAccess) {
      const { sandbox_permissions, justification, ...rest } = execution.arguments
      execution.arguments = rest
    }
    return call ? runCall(call, next) : next()
  })
  on('tools/result', (execution) => closeCall(callOf(execution)))
}
