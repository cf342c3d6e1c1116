// A thread's background jobs.
import { threadOf } from '../live/threads.mjs'
import { appendRecord, recordIn } from '../log/records.mjs'
import { service } from '../services.mjs'
import { tellModel } from '../thread/notices.mjs'
import { asTerminalLeavesIt } from './terminal.mjs'

/** @import { AsyncMethod, Method } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

const END_MS = 5000

export const jobsOf = (agent) =>
  service('jobs')
    ?.list(agent.id)
    .filter(({ owner }) => owner) ?? []

/** A job that ends with nobody waiting for it would start a turn. The model hears of this one with its next. */
export async function endJob(/** @type {Thread} */ thread, { id, label }) {
  const { agent } = thread
  const ended = service('jobs').wait(id, END_MS, agent.id)
  service('jobs').kill(id, agent.id)
  await ended.catch(() => {})
  return () => tellModel(thread, 'acp-commands-job', `The user stopped the background job ${id}: ${label}`)
}

/** @type {AsyncMethod<'stopJob'>} */
async function stopJob({ threadId, id }) {
  const thread = threadOf(threadId)
  const report = await endJob(
    thread,
    jobsOf(thread.agent).find((job) => job.id === id),
  )
  report()
}

/** The end of a job's output. The model's own cursor stays where it is. */
export function outputOf(agent, id, most) {
  const { total } = jobsOf(agent).find((job) => job.id === id).output
  const { chunks } = service('jobs').readAt(id, Math.max(0, total - most), agent.id)
  return chunks
    .map(({ text }) => text)
    .join('')
    .slice(-most)
}

/** @type {Method<'jobOutput'>} */
const jobOutput = ({ threadId, id, most }) => asTerminalLeavesIt(outputOf(threadOf(threadId).agent, id, most))

/** @type {Method<'jobs'>} */
const jobs = ({ threadId }) => jobsOf(threadOf(threadId).agent)

/** @type {AsyncMethod<'endJobs'>} */
async function endJobs({ threadId, startedSinceMs }) {
  const { agent } = threadOf(threadId)
  const running = jobsOf(agent).filter(({ startedAt, finishedAt }) => !finishedAt && startedAt >= startedSinceMs)
  await Promise.all(running.map((job) => endJob(threadOf(threadId), job)))
  return running
}

/**
 * A job that ends with its thread has no ending in the log, or one that comes after the record of the close.
 * @type {Method<'reportLostJobs'>}
 */
function reportLostJobs({ threadId }) {
  const { agent } = threadOf(threadId)
  const lost = new Set()
  const background = new Map()
  for (const event of agent.session.snapshotEvents()) {
    const { type, data } = event
    if (type === 'job/registered')
      background.set(data.jobId, { id: data.jobId, label: data.label, status: 'killed', ...data.toolCall })
    if (type === 'job/settled') background.delete(data.jobId)
    for (const [id, job] of background) {
      // A command that was still in its call has that call's result to say so.
      if (type === 'tool/result' && data.message.toolCallId === job.callId && data.message.isError)
        background.delete(id)
      else if (type === 'session/end-seed' || recordIn(event, 'jobs-lost')) lost.add(job)
    }
    if (type === 'session/end-seed') background.clear()
    if (recordIn(event, 'jobs-lost')?.told) lost.clear()
  }
  if (lost.size === 0) return []
  const labels = [...lost].map(({ id, label }) => `${id}: ${label}`).join('\n')
  tellModel(
    threadOf(threadId),
    'acp-commands-job',
    `These background jobs ended when the thread was last closed, and are not running:\n${labels}`,
  )
  appendRecord(agent.session, 'jobs-lost', { told: true })
  return [...lost]
}

/** Called just before the thread is closed. */
export function markJobsLost(agent) {
  if (jobsOf(agent).some(({ finishedAt }) => !finishedAt)) appendRecord(agent.session, 'jobs-lost', { told: false })
}

export const methods = { jobs, reportLostJobs, endJobs, jobOutput, stopJob }
