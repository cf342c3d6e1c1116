// A thread's background jobs.
import { tellModel } from '../log/messages.mjs'
import { service } from '../services.mjs'
import { threadOf } from '../thread/threads.mjs'

/** @import { AsyncMethod, Method } from '../link/types.js' */

const END_MS = 5000

export const jobsOf = (agent) =>
  service('jobs')
    ?.list(agent.id)
    .filter(({ owner }) => owner) ?? []

/** A job that ends with nobody waiting for it would start a turn. The model hears of this one with its next. */
export async function endJob(agent, { id, label }) {
  const ended = service('jobs').wait(id, END_MS, agent.id)
  service('jobs').kill(id, agent.id)
  await ended.catch(() => {})
  return () => tellModel(agent, 'acp-commands-job', `The user stopped the background job ${id}: ${label}`)
}

/** @type {AsyncMethod<'stopJob'>} */
async function stopJob({ threadId, id }) {
  const { agent } = threadOf(threadId)
  const report = await endJob(
    agent,
    jobsOf(agent).find((job) => job.id === id),
  )
  report()
}

/**
 * The model's own cursor stays where it is.
 * @type {Method<'jobOutput'>}
 */
function jobOutput({ threadId, id, most }) {
  const { agent } = threadOf(threadId)
  const { total } = jobsOf(agent).find((job) => job.id === id).output
  const { chunks } = service('jobs').readAt(id, Math.max(0, total - most), agent.id)
  return chunks
    .map(({ text }) => text)
    .join('')
    .slice(-most)
}

/** @type {Method<'jobs'>} */
const jobs = ({ threadId }) => jobsOf(threadOf(threadId).agent)

/** @type {AsyncMethod<'endJobs'>} */
async function endJobs({ threadId, startedSinceMs }) {
  const { agent } = threadOf(threadId)
  const running = jobsOf(agent).filter(({ startedAt, finishedAt }) => !finishedAt && startedAt >= startedSinceMs)
  await Promise.all(running.map((job) => endJob(agent, job)))
  return running
}

export const methods = { jobs, endJobs, jobOutput, stopJob }
