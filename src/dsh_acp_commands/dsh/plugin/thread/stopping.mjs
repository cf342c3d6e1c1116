// Stops a thread's work, and tells whether it has any.
import { endJob, jobsOf } from '../tools/jobs.mjs'
import { appendRecord } from '../log/records.mjs'
import { service } from '../services.mjs'
import { store } from '../log/storing.mjs'
import { threadOf } from './threads.mjs'

/** @typedef {import('./threads.mjs').Thread} Thread */

export function armedGoal(agent) {
  const goal = service('goals')?.get(agent)
  return goal?.phase === 'active' && goal.activation === 'armed' ? goal : undefined
}

async function abortAdmissions(admissions) {
  for (const { controller } of admissions) controller.abort()
  await Promise.allSettled(admissions.map(({ done }) => done))
}

/** dsh logs a compaction that was stopped as one that failed. */
function markCompactionStopped(/** @type {Thread} */ thread) {
  if (thread.isCompacting) appendRecord(thread.agent.session, 'stop', {})
}

/** Cancelling alone misses a goal between two rounds, every subagent and every job. */
export async function halt(/** @type {Thread} */ thread) {
  const { agent } = thread
  function cancel() {
    const goal = armedGoal(agent)
    if (goal) service('goals').pause(agent, { id: goal.id, revision: goal.revision })
    agent.cancel({ kind: 'user' })
  }
  thread.stopping += 1
  try {
    markCompactionStopped(thread)
    cancel()
    // A server that an earlier prompt started goes on. A workflow would keep the model at work.
    const isOurs = ({ kind, status, startedAt }) =>
      status === 'running' && (kind === 'workflow' || startedAt >= thread.busySince)
    const notices = await Promise.all(
      jobsOf(agent)
        .filter(isOurs)
        .map((job) => endJob(agent, job)),
    )
    await abortAdmissions([...thread.admissions.values()])
    let children
    do {
      cancel()
      children = [...thread.children]
      await service('subagents')?.drainChildren(agent, children)
      cancel()
      await agent.whenIdle()
    } while (thread.children.size > children.length)
    for (const tellModel of notices) tellModel()
  } finally {
    thread.busySince = undefined
    thread.stopping -= 1
  }
}

/** What closing the thread would cut short, if anything. */
export function occupation(/** @type {Thread} */ { agent }) {
  if (agent.status !== 'idle' || armedGoal(agent)) return { working: true }
  const job = jobsOf(agent).find(({ finishedAt }) => !finishedAt)
  return job && { job: job.label }
}

function abort({ threadId, ticket }) {
  const thread = threadOf(threadId)
  if (thread.admissions.has(ticket)) markCompactionStopped(thread)
  return abortAdmissions([thread.admissions.get(ticket) ?? []].flat())
}

async function stop({ threadId }) {
  await halt(threadOf(threadId))
  await store(threadOf(threadId).agent)
}

export const methods = { abort, stop, occupation: ({ threadId }) => occupation(threadOf(threadId)) }
