// Stops a thread's work, and tells whether it has any.
import { emit } from '../link/link.mjs'
import { onThreadLogged, threadOf, threads } from '../live/threads.mjs'
import { ATTACHED_FILES, textOf } from '../log/messages.mjs'
import { appendRecord } from '../log/records.mjs'
import { store } from '../log/storing.mjs'
import { onLogged, service } from '../services.mjs'
import { armedGoal, dropVerdict, endRun } from '../thread/goal.mjs'
import { endJob, jobsOf } from '../tools/jobs.mjs'
import { isInForeground } from '../tools/shell.mjs'

/** @import { AsyncMethod, Method, Occupation } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

const isFromUser = ({ source }) => source.kind === 'user' || source.kind === ATTACHED_FILES

export function watch() {
  onLogged(({ id, header }) => header.origin === 'subagent' && threads.get(header.parentSession)?.work.children.add(id))
  onThreadLogged(({ work }, { type, time, data }) => {
    if (type === 'turn/start') work.busySince ??= time
    if (type === 'compaction/start' || type === 'compaction/end') work.isCompacting = type === 'compaction/start'
    if (type === 'subagent/catalog') work.children.add(data.childId)
    if (type === 'user/message') work.unheard.delete(data.id)
    if (type !== 'agent/inbox/spliced') return
    for (const message of data.inserted?.filter(isFromUser) ?? []) work.unheard.set(message.id, message)
  })
}

/** For when nothing runs any more. A message that the model never got is named, so that none is lost in silence. */
export function markSettled(/** @type {Thread} */ thread) {
  const { agent, work } = thread
  work.busySince = undefined
  endRun(thread)
  for (const { id, source, content } of work.unheard.values()) {
    if (source.kind !== 'user') continue
    agent.inbox.remove(id)
    emit(thread.id, { type: 'message-unheard', text: textOf(content).slice(0, 1000) })
  }
  work.unheard.clear()
}

/**
 * Runs `action`, which can be aborted under the ticket that the Python side gave it.
 * @type {<Result>(thread: Thread, ticket: number | string, action: (signal: AbortSignal) => Promise<Result>) => Promise<Result>}
 */
export function abortable(thread, ticket, action) {
  const controller = new AbortController()
  const done = action(controller.signal)
  thread.work.admissions.set(ticket, { controller, done })
  return done.finally(() => thread.work.admissions.delete(ticket))
}

async function abortAdmissions(admissions) {
  for (const { controller } of admissions) controller.abort()
  await Promise.allSettled(admissions.map(({ done }) => done))
}

/** dsh logs a compaction that was stopped as one that failed. */
function markCompactionStopped(/** @type {Thread} */ thread) {
  if (thread.work.isCompacting) appendRecord(thread.agent.session, 'stop', {})
}

/** Cancelling alone misses a goal between two rounds, every subagent and every job. Returns the jobs. */
async function endAllWork(/** @type {Thread} */ thread) {
  const { agent, work } = thread
  function cancel() {
    const goal = armedGoal(thread)
    if (goal) service('goals').pause(agent, { id: goal.id, revision: goal.revision })
    agent.cancel({ kind: 'user' })
  }
  // A server that an earlier prompt started goes on. A workflow would keep the model at work.
  const isOurs = ({ kind, status, startedAt }) =>
    status === 'running' && (kind === 'workflow' || startedAt >= work.busySince)
  const jobs = jobsOf(agent).filter((job) => isOurs(job) && !isInForeground(thread.jobs.get(job.id)))
  work.jobWarning = undefined
  markCompactionStopped(thread)
  cancel()
  const notices = await Promise.all(jobs.map((job) => endJob(thread, job)))
  await abortAdmissions([...work.admissions.values()])
  let children
  do {
    cancel()
    children = [...work.children]
    await service('subagents')?.drainChildren(agent, children)
    cancel()
    await agent.whenIdle()
  } while (work.children.size > children.length)
  for (const tell of notices) tell()
  return jobs
}

/** No step starts meanwhile. `then` runs in the tick in which that ends. */
export function halt(/** @type {Thread} */ thread, then = markSettled) {
  const stopping = endAllWork(thread).finally(() => {
    thread.work.stops.delete(stopping)
    then(thread)
  })
  thread.work.stops.add(stopping)
  return stopping
}

function sendUnheardAgain(/** @type {Thread} */ thread) {
  const messages = [...thread.work.unheard.values()]
  thread.work.unheard.clear()
  markSettled(thread)
  for (const message of messages) thread.agent[message.source.kind === 'user' ? 'followup' : 'inject'](message)
}

/**
 * Ends the work of a goal's run, and nothing that the user has asked for since.
 * @type {AsyncMethod<'stopRun'>}
 */
async function stopRun({ threadId }) {
  const thread = threadOf(threadId)
  const { agent, goal, turn, work } = thread
  if (goal.isRunning || !turn.isUsers) return halt(thread, sendUnheardAgain)
  await service('subagents').drainChildren(
    agent,
    [...goal.subagents].filter((id) => work.children.has(id)),
  )
  return []
}

/**
 * What closing the thread would cut short, if anything.
 * @type {(thread: Thread) => Occupation | undefined}
 */
export function occupation(thread) {
  const { agent, goal } = thread
  if (agent.status !== 'idle' || armedGoal(thread) || goal.verdict) return {}
  const job = jobsOf(agent).find(({ finishedAt }) => !finishedAt)
  return job ? { job: job.label } : undefined
}

/** @type {AsyncMethod<'abort'>} */
async function abort({ threadId, ticket }) {
  const admission = threadOf(threadId).work.admissions.get(ticket)
  if (!admission) return
  markCompactionStopped(threadOf(threadId))
  await abortAdmissions([admission])
}

/** @type {AsyncMethod<'stop'>} */
async function stop({ threadId }) {
  dropVerdict(threadOf(threadId))
  const ended = await halt(threadOf(threadId))
  await store(threadOf(threadId).agent)
  return ended
}

/** @type {Method<'occupation'>} */
const occupationOf = ({ threadId }) => occupation(threadOf(threadId))

export const methods = { abort, stop, stopRun, occupation: occupationOf }
