// Stops a thread's work, and tells whether it has any.
import { appendRecord } from '../log/records.mjs'
import { store } from '../log/storing.mjs'
import { onLogged, service } from '../services.mjs'
import { endJob, jobsOf } from '../tools/jobs.mjs'
import { perThread, threadOf, threads } from './threads.mjs'

/** @import { AsyncMethod, Method, Occupation } from '../link/types.js' */
/** @import { Thread } from './threads.mjs' */

/** All that a Stop has to end. `busySince` is when the work of the open prompt began. */
const workOf = perThread(() => ({
  admissions: /** @type {Map<number | string, { controller: AbortController, done: Promise<any> }>} */ (new Map()),
  children: new Set(),
  busySince: /** @type {number | undefined} */ (undefined),
  isCompacting: false,
  stopsUnderWay: 0,
}))

const goalSeen = new WeakMap()
const isAboutGoal = (/** @type {import('../services.mjs').Logged} */ { type }) => type === 'goal/change'

export const isStopping = (/** @type {Thread} */ thread) => workOf(thread).stopsUnderWay > 0
export const hasChild = (/** @type {Thread} */ thread, id) => workOf(thread).children.has(id)
export const markSettled = (/** @type {Thread} */ thread) => void (workOf(thread).busySince = undefined)

export const admitsAnother = (/** @type {Thread} */ thread, ticket) =>
  [...workOf(thread).admissions.keys()].some((other) => other !== ticket)

export function watch() {
  onLogged((session, event) => void (isAboutGoal(event) && goalSeen.set(session, true)))
  onLogged(({ id, header }, { type, time, data }) => {
    const parent = header.origin === 'subagent' && threads.get(header.parentSession)
    if (parent) workOf(parent).children.add(id)
    if (!threads.has(id)) return
    const work = workOf(threads.get(id))
    if (type === 'turn/start') work.busySince ??= time
    if (type === 'compaction/start' || type === 'compaction/end') work.isCompacting = type === 'compaction/start'
    if (type === 'subagent/catalog') work.children.add(data.childId)
  })
}

/**
 * Runs `action`, which can be aborted under the ticket that the Python side gave it.
 * @type {<Result>(thread: Thread, ticket: number | string, action: (signal: AbortSignal) => Promise<Result>) => Promise<Result>}
 */
export function abortable(thread, ticket, action) {
  const controller = new AbortController()
  const done = action(controller.signal)
  workOf(thread).admissions.set(ticket, { controller, done })
  return done.finally(() => workOf(thread).admissions.delete(ticket))
}

/** Asking dsh for a goal is slow enough to show in every turn, and most threads never have one. */
function hasHadGoal(/** @type {import('../services.mjs').Session} */ session) {
  if (!goalSeen.has(session)) goalSeen.set(session, session.snapshotEvents().some(isAboutGoal))
  return goalSeen.get(session)
}

export function armedGoal(agent) {
  const goal = hasHadGoal(agent.session) ? service('goals')?.get(agent) : undefined
  return goal?.phase === 'active' && goal.activation === 'armed' ? goal : undefined
}

async function abortAdmissions(admissions) {
  for (const { controller } of admissions) controller.abort()
  await Promise.allSettled(admissions.map(({ done }) => done))
}

/** dsh logs a compaction that was stopped as one that failed. */
function markCompactionStopped(/** @type {Thread} */ thread) {
  if (workOf(thread).isCompacting) appendRecord(thread.agent.session, 'stop', {})
}

/** Cancelling alone misses a goal between two rounds, every subagent and every job. */
export async function halt(/** @type {Thread} */ thread) {
  const { agent } = thread
  const work = workOf(thread)
  function cancel() {
    const goal = armedGoal(agent)
    if (goal) service('goals').pause(agent, { id: goal.id, revision: goal.revision })
    agent.cancel({ kind: 'user' })
  }
  work.stopsUnderWay += 1
  try {
    markCompactionStopped(thread)
    cancel()
    // A server that an earlier prompt started goes on. A workflow would keep the model at work.
    const isOurs = ({ kind, status, startedAt }) =>
      status === 'running' && (kind === 'workflow' || startedAt >= work.busySince)
    const jobs = jobsOf(agent).filter(isOurs)
    const notices = await Promise.all(jobs.map((job) => endJob(agent, job)))
    await abortAdmissions([...work.admissions.values()])
    let children
    do {
      cancel()
      children = [...work.children]
      await service('subagents')?.drainChildren(agent, children)
      cancel()
      await agent.whenIdle()
    } while (work.children.size > children.length)
    for (const tellModel of notices) tellModel()
    return jobs
  } finally {
    markSettled(thread)
    work.stopsUnderWay -= 1
  }
}

/**
 * What closing the thread would cut short, if anything.
 * @type {(thread: Thread) => Occupation | undefined}
 */
export function occupation({ agent }) {
  if (agent.status !== 'idle' || armedGoal(agent)) return {}
  const job = jobsOf(agent).find(({ finishedAt }) => !finishedAt)
  return job ? { job: job.label } : undefined
}

/** @type {AsyncMethod<'abort'>} */
async function abort({ threadId, ticket }) {
  const admission = workOf(threadOf(threadId)).admissions.get(ticket)
  if (!admission) return
  markCompactionStopped(threadOf(threadId))
  await abortAdmissions([admission])
}

/** @type {AsyncMethod<'stop'>} */
async function stop({ threadId }) {
  const ended = await halt(threadOf(threadId))
  await store(threadOf(threadId).agent)
  return ended
}

/** @type {Method<'occupation'>} */
const occupationOf = ({ threadId }) => occupation(threadOf(threadId))

export const methods = { abort, stop, occupation: occupationOf }
