// Live output of shell commands. The model reads its own copy, which nothing here consumes or shortens.
import { emit, isBackedUp } from '../link/link.mjs'
import { threads } from '../live/threads.mjs'
import { service } from '../services.mjs'
import { outputOf } from './jobs.mjs'

/** @import { RunningJob } from '../live/threads.mjs' */

const WHOLE_BYTES = 256 * 1024
const SAMPLE_BYTES = 2 * 1024
const SAMPLE_MS = 1000
const ENDING_BYTES = 32 * 1024

const STOPPED_BYTES = 16 * 1024

export const isInForeground = (/** @type {RunningJob | undefined} */ job) => job?.call.thread.calls.has(job.call.number)

function send(/** @type {RunningJob} */ job, most) {
  const { thread, callId } = job.call
  const { chunks, next, lossy } = service('jobs').readAt(job.id, job.offset, thread.id)
  // dsh itself drops output that comes faster than it polls.
  const gap = chunks.findLastIndex((chunk) => chunk.gapBefore)
  const text = chunks
    .slice(Math.max(gap, 0))
    .map((chunk) => chunk.text)
    .join('')
  const cut = lossy || gap >= 0 || text.length > most
  if (text) emit(thread.id, { type: 'shell-output', callId, text: text.slice(-most), cut })
  job.offset = next
}

export function watch() {
  service('jobs')?.events.subscribe({ owners: 'all' }, (event) => {
    const job = threads.get(event.owner ?? event.job?.owner)?.jobs.get(event.id ?? event.job?.id)
    // A command that outlives its call is a background job, which the model reads with another tool.
    if (!isInForeground(job)) return
    if (event.type === 'settled') {
      if (job.call.signal.aborted) job.call.printed = outputOf(job.call.thread.agent, job.id, STOPPED_BYTES)
      return send(job, Math.max(ENDING_BYTES, WHOLE_BYTES - job.offset))
    }
    // While the editor is not reading, output waits in dsh's ring, of which only the end is sent later.
    if (event.type !== 'output' || isBackedUp()) return
    if (event.total <= WHOLE_BYTES) send(job, WHOLE_BYTES)
    else if (Date.now() - job.sampledMs >= SAMPLE_MS) {
      job.sampledMs = Date.now()
      send(job, SAMPLE_BYTES)
    }
  })
}
